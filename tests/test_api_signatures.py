"""The signatures and docstrings of the public functions agree with the settings dataclasses."""

import inspect
import re

import pytest

from inpaint_studio import (
    Dictionary,
    InputError,
    Photo,
    Recipe,
    detect_mask,
    inpaint,
    inpaint_steps,
    learn_dictionary,
    read_mask,
    remove_overlay,
    restore,
    wavelet,
)
from inpaint_studio.core.settings import DetectSettings, FillSettings, LearnSettings
from inpaint_studio.core.wavelet.loss import LossSettings


def get_defaults(*groups):
    return {setting.name: setting.default for group in groups for setting in group.list_settings()}


def get_parameter_defaults(function):
    parameters = inspect.signature(function).parameters
    return {
        name: parameter.default
        for name, parameter in parameters.items()
        if name not in ("self", "unknown_settings")
    }


@pytest.mark.parametrize(
    ("function", "groups", "omitted_names"),
    [
        (inpaint, [FillSettings, LearnSettings], ""),
        (inpaint_steps, [FillSettings, LearnSettings], ""),
        (
            learn_dictionary,
            [FillSettings, LearnSettings],
            "effort texture lasso_penalty known_weight",
        ),
        (detect_mask, [DetectSettings], ""),
        (
            remove_overlay,
            [DetectSettings, FillSettings],
            "target colour tolerance method lasso_penalty known_weight",
        ),
        (wavelet.lose, [LossSettings], "levels noise"),
    ],
)
def test_signature_has_each_setting_with_its_default(function, groups, omitted_names):
    expected = get_defaults(*groups)
    for name in omitted_names.split():
        del expected[name]
    assert get_parameter_defaults(function).items() >= expected.items()


def test_restore_and_recipe_changed_take_every_setting():
    expected = dict.fromkeys(Recipe().to_flat_dict())
    assert get_parameter_defaults(Recipe.changed) == expected
    assert get_parameter_defaults(restore).items() >= expected.items()


@pytest.mark.parametrize("function", [inpaint, inpaint_steps, learn_dictionary, detect_mask])
def test_array_function_passes_each_setting_to_validation(function):
    arguments = [[[0.0]]] if function is detect_mask else [[[0.0]], [[False]]]
    defaults = get_defaults(DetectSettings, FillSettings, LearnSettings)
    names = defaults.keys() & get_parameter_defaults(function).keys()
    assert names
    for name in names:
        with pytest.raises(InputError, match=f"^{name} must be"):
            function(*arguments, **{name: "invalid"})


def test_recipe_changed_keeps_omitted_settings_and_accepts_falsy_values(tmp_path):
    recipe = Recipe().changed(effort="best", mask=tmp_path).changed(texture=0)
    assert recipe.fill == FillSettings(effort="best", texture=0)
    assert recipe.files.mask == str(tmp_path)


def test_recipe_changed_rejects_unknown_setting():
    with pytest.raises(InputError, match="no setting called 'efort'"):
        Recipe().changed(efort="best")


@pytest.mark.parametrize(
    "function",
    [
        *(inpaint, inpaint_steps, learn_dictionary, detect_mask, remove_overlay),
        *(restore, read_mask, Photo.open, Photo.save, Photo.predict_losses),
        *(Dictionary.load, Dictionary.save, Recipe.load, Recipe.save, Recipe.changed),
        *(wavelet.decompose, wavelet.reconstruct, wavelet.bands, wavelet.recover),
    ],
)
def test_docstring_lists_exactly_the_parameters(function):
    sections = re.split(r"^(\w+)\n-+\n", inspect.getdoc(function), flags=re.MULTILINE)
    text = sections[sections.index("Parameters") + 1]
    entries = re.findall(r"^\w+(?:, \w+)*", text, re.MULTILINE)
    assert set(", ".join(entries).split(", ")) == get_parameter_defaults(function).keys()
