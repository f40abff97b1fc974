"""The signals of `Document` and `Session`, and the jobs that must not modify a document."""

import numpy as np
import pytest
from samples import create_hole_mask, load_cat_image, save_image

from inpaint_studio import Recipe
from inpaint_studio.core.events import run_to_completion
from inpaint_studio.core.masks.regions import MaskRegion
from inpaint_studio.document.document import Document
from inpaint_studio.document.previews import write_animation_steps
from inpaint_studio.document.session import Session

REGION = MaskRegion.from_mask(create_hole_mask((120, 160)))


@pytest.fixture
def open_document(tmp_path):
    path = save_image(tmp_path / "cat.png", load_cat_image())
    return lambda: run_to_completion(Document.open_photo_steps(path, Recipe()))


def record_emissions(signal_group):
    """Return a list that receives the name and the arguments of each emitted signal."""
    emissions = []
    signal_group.connect(lambda info: emissions.append((info.signal.name, *info.args)))
    return emissions


def test_document_emits_once_per_undo_step(open_document):
    document = open_document()
    emissions = record_emissions(document.signals)
    document.paint_region(REGION)
    document.paint_region(REGION.translate(20, 0))
    assert emissions == []
    document.undo_stack.commit()
    document.undo_stack.undo()
    assert emissions == [
        ("edited",),
        ("modified_changed", True),
        ("edited",),
        ("modified_changed", False),
    ]


def test_recipe_change_modifies_a_saved_project(open_document, tmp_path):
    document = open_document()
    document.mark_saved(tmp_path / "cat.inpaint", document.undo_stack.revision, document.recipe)
    emissions = record_emissions(document.signals)
    document.recipe = Recipe()
    document.recipe = Recipe().changed(seed=3)
    assert emissions == [("recipe_changed", Recipe().changed(seed=3)), ("modified_changed", True)]


def test_session_forwards_only_the_signals_of_the_open_document(open_document):
    session = Session()
    emissions = record_emissions(session.document_signals)
    closed_document = open_document()
    session.set_document(closed_document)
    session.set_document(open_document())
    closed_document.recipe = Recipe().changed(seed=1)
    session.update_settings({"seed": 2})
    session.set_document(None)
    assert emissions == [("recipe_changed", Recipe().changed(seed=2))]
    assert session.recipe.fill.seed == 2


def test_fill_region_steps_does_not_modify_the_document(open_document):
    document = open_document()
    emissions = record_emissions(document.signals)
    events = []
    steps = document.fill_region_steps(REGION, document.recipe, unblend=False)
    fill_result = run_to_completion(steps, events.append)
    assert document.timeline is None
    assert not document.tile_cache.is_stale
    assert emissions == []
    assert np.array_equal(document.image, load_cat_image())
    document.record_fill_events(*events)  # late, as on a busy GUI thread
    assert document.is_following_timeline
    assert np.array_equal(document.get_display_data(document.box)[1], document.mask)
    document.apply_fill_result(fill_result)
    assert np.array_equal(document.timeline.image, document.image[document.timeline.box.slices])


def test_write_animation_steps_does_not_seek_the_timeline_of_the_document(open_document, tmp_path):
    document = open_document()
    steps = document.fill_region_steps(REGION, document.recipe, unblend=False)
    document.apply_fill_result(run_to_completion(steps))
    document.timeline.seek(1)
    expected_image = document.timeline.image.copy()
    run_to_completion(write_animation_steps(document, tmp_path / "fill.gif"))
    assert document.timeline.position == 1
    assert np.array_equal(document.timeline.image, expected_image)
