"""Files as each released version wrote them. These fixtures are never regenerated."""

from pathlib import Path

import numpy as np
import pytest
from samples import create_hole_mask, load_image

from inpaint_studio import Dictionary, Recipe
from inpaint_studio.core.events import run_to_completion
from inpaint_studio.document.document import Document


@pytest.mark.parametrize(
    "directory", sorted(Path(__file__).parent.glob("stored/*")), ids=lambda path: path.name
)
def test_stored_files_of_each_release_load_completely(directory):
    document = run_to_completion(Document.open_project_steps(directory / "project.inpaint"))
    expected = load_image(directory / "photo.png").copy()
    expected[5:7, 10:13] = 77
    assert np.array_equal(document.image, expected)
    assert np.array_equal(document.mask, create_hole_mask((16, 24), slice(1, 3), slice(2, 9)))
    assert np.array_equal(
        document.layers["exclusion"], create_hole_mask((16, 24), slice(10, 16), slice(4))
    )
    for dictionary in (document.dictionary, Dictionary.load(directory / "dictionary.atoms")):
        assert np.array_equal(dictionary.atoms, np.eye(16)[:3])
    for recipe in (document.recipe, Recipe.load(directory / "recipe.json")):
        assert (recipe.fill.effort, recipe.fill.texture, recipe.detect.area) == (
            "quick",
            0.5,
            "lower-right",
        )
