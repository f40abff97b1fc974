import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from samples import create_hole_mask, load_cat_image, save_image
from scipy import ndimage

from inpaint_studio import Dictionary, InputError, Recipe, inpaint
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import run_to_completion
from inpaint_studio.core.masks.regions import MaskRegion
from inpaint_studio.core.retouch.source_search import find_source_offset
from inpaint_studio.document.document import Document
from inpaint_studio.document.undo_stack import UndoCommand, UndoStack
from inpaint_studio.files.project import PhotoMissingError, Project, Repair

FIRST_MASK = create_hole_mask((120, 160))
SECOND_MASK = create_hole_mask((120, 160), slice(90, 110), slice(100, 120))


@pytest.fixture
def document(tmp_path):
    """A document with two repairs, an uncommitted mask and an exclusion area."""
    document = run_to_completion(
        Document.open_photo_steps(
            save_image(tmp_path / "work/cat.png", load_cat_image()), Recipe().changed(seed=4)
        )
    )
    document.paint_region(MaskRegion.from_mask(FIRST_MASK | SECOND_MASK))
    document.undo_stack.commit()
    steps = document.fill_region_steps(document.get_layer_region(), document.recipe)
    document.apply_fill_result(run_to_completion(steps))
    document.paint_region(MaskRegion.from_mask(FIRST_MASK[::-1]))
    document.paint_region(MaskRegion.from_mask(SECOND_MASK[::-1]), layer="exclusion")
    document.to_project().save(tmp_path / "work/cat.inpaint")
    return document


def test_open_project_restores_the_document_exactly(document, tmp_path):
    reopened = run_to_completion(Document.open_project_steps(tmp_path / "work/cat.inpaint"))
    assert np.array_equal(
        reopened.image, inpaint(load_cat_image(), FIRST_MASK | SECOND_MASK, seed=4)
    )
    assert all(
        np.array_equal(reopened.layers[name], layer) for name, layer in document.layers.items()
    )
    assert np.array_equal(reopened.dictionary.atoms, document.dictionary.atoms)
    assert (reopened.recipe, len(reopened.repairs), reopened.is_modified) == (
        document.recipe,
        2,
        False,
    )


def test_open_project_finds_a_moved_photo_and_rejects_a_changed_one(document, tmp_path):
    directory = (tmp_path / "work").rename(tmp_path / "moved")
    photo = (directory / "cat.png").rename(directory / "renamed.png")
    assert (
        run_to_completion(Document.open_project_steps(directory / "cat.inpaint")).photo.path
        == photo
    )
    photo.rename(tmp_path / "away.png")
    save_image(directory / "cat.png", 255 - load_cat_image())
    with pytest.raises(PhotoMissingError, match="has changed"):
        run_to_completion(Document.open_project_steps(directory / "cat.inpaint"))
    reopened = run_to_completion(
        Document.open_project_steps(directory / "cat.inpaint", tmp_path / "away.png")
    )
    assert np.array_equal(reopened.image, document.image)


def test_revert_repairs_keeps_other_repairs_and_can_be_undone(document):
    repaired_image = document.image.copy()
    document.undo_stack.commit()
    document.revert_repairs([document.repairs[0]], keep_mask=False)
    assert np.array_equal(
        document.image, np.where(SECOND_MASK[..., None], repaired_image, load_cat_image())
    )
    document.undo_stack.undo()
    assert np.array_equal(document.image, repaired_image)


def test_timeline_seeks_in_both_directions_and_ends_in_the_result(document):
    timeline = document.timeline
    slices = timeline.box.slices
    frame_images = [timeline.image.copy() for _ in timeline.iterate_positions(99)]
    assert np.array_equal(frame_images[0], load_cat_image()[slices])
    assert np.array_equal(frame_images[-1], document.image[slices])
    timeline.seek(2)
    assert np.array_equal(timeline.image, frame_images[2])


def test_undo_stack_evicts_the_oldest_steps_above_max_bytes():
    undo_stack = UndoStack(max_bytes=250)
    swapped_indices = []
    for index in range(5):
        undo_stack.push(UndoCommand(lambda index=index: swapped_indices.append(index), 100))
        undo_stack.commit()
    while undo_stack.can_undo:
        undo_stack.undo()
    assert swapped_indices[5:] == [4, 3]


class FailsWhenUnpickled:
    def __reduce__(self):
        return pytest.fail, ("code from the file was run",)


def test_dictionary_load_rejects_pickled_arrays(tmp_path):
    pickled = io.BytesIO()
    np.save(pickled, np.array([FailsWhenUnpickled()]), allow_pickle=True)
    with zipfile.ZipFile(tmp_path / "pickled.atoms", "w") as file:
        file.writestr("header.json", '{"format": "inpaint-studio dictionary", "version": 1}')
        file.writestr("atoms.npy", pickled.getvalue())
    with pytest.raises(InputError, match=r"pickled\.atoms"):
        Dictionary.load(tmp_path / "pickled.atoms")


@pytest.mark.parametrize("seed", range(3))
def test_open_project_succeeds_or_raises_input_error_for_a_corrupted_file(document, tmp_path, seed):
    rng = np.random.default_rng(seed)
    path = tmp_path / "work/cat.inpaint"
    rejected_count = 0
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    for name in rng.choice(list(members), 40):
        corrupted = bytearray(members[name])
        corrupted[rng.integers(min(len(corrupted), 700))] = rng.choice(list(b"019-\0\xff"))
        with zipfile.ZipFile(path, "w") as file:
            for member_name, content in (members | {name: bytes(corrupted)}).items():
                file.writestr(member_name, content)
        rejected_count += 1
        with suppress(InputError):
            assert run_to_completion(Document.open_project_steps(path)).image.shape == (120, 160, 3)
            rejected_count -= 1
    assert rejected_count > 5


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_recipe_load_accepts_text_editor_encodings(tmp_path, encoding):
    content = {
        "format": "inpaint-studio recipe",
        "version": 1,
        "settings": {"texture": 0, "mask": "é.png"},
    }
    text = json.dumps(content, indent=2, ensure_ascii=False)
    (tmp_path / "r.json").write_text(text, encoding, newline="\r\n")
    assert Recipe.load(tmp_path / "r.json") == Recipe().changed(
        texture=0, mask=str(tmp_path / "é.png")
    )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('{"seed": 1, "seed": 2}', "twice"),
        ('{"sede": 1}', "sede"),
        ('{"seed": 1,}', "line 1"),
        ("[]", "recipe"),
    ],
)
def test_recipe_load_names_the_file_and_the_cause(tmp_path, settings, cause):
    text = f'{{"format": "inpaint-studio recipe", "version": 1, "settings": {settings}}}'
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(InputError, match=rf"r\.json: .*{cause}"):
        Recipe.load(tmp_path / "r.json")


def test_render_without_restores_what_was_under_one_repair(document):
    filled_image = document.image.copy()
    region = MaskRegion.from_mask(create_hole_mask((120, 160), slice(30, 44), slice(20, 50)))
    stroke = Repair.from_image(region, np.zeros_like(filled_image))
    document.record_change((*document.repairs, stroke))
    window = Box(35, 25, 100, 150)
    assert np.array_equal(document.render_without(stroke, window), filled_image[window.slices])


def test_version_2_project_keeps_the_origin_of_each_repair():
    path = Path(__file__).parents[1] / "stored/2/project.inpaint"
    stroke, fill = Project.load(path).repairs
    assert (stroke.kind, stroke.source_offset, stroke.coverage.tolist()) == (
        "heal",
        (4, -3),
        [9, 255, 9],
    )
    assert (fill.kind, fill.source_offset, fill.coverage) == ("dust", None, None)


def test_find_source_offset_finds_the_period_and_avoids_blocked_pixels():
    tile = np.random.default_rng(0).integers(256, size=(23, 23, 3), dtype=np.uint8)
    image = np.tile(ndimage.gaussian_filter(tile, (2, 2, 0), mode="wrap"), (6, 6, 1))
    region = MaskRegion.from_mask(create_hole_mask(image.shape, slice(60, 70), slice(60, 70)))
    blocked_mask = create_hole_mask(image.shape, slice(None), slice(75))
    offset = find_source_offset(image, region, [blocked_mask], [(0, 23)])
    assert np.mod(offset, 23).tolist() == [0, 0]
    assert offset[1] > 0
    assert offset != (0, 23)
    assert find_source_offset(image, region, [blocked_mask | True], []) is None
