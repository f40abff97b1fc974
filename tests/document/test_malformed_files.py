"""Replaces message value and array of the stored file formats in turn with an invalid one."""

import io
import json
import shutil
import zipfile
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from inpaint_studio import Dictionary, InputError, Recipe
from inpaint_studio.core.events import run_to_completion
from inpaint_studio.document.document import Document

STORED_DIRECTORY = Path(__file__).parents[1] / "stored"
INVALID_VALUES = (None, True, -1, 0, 1e99, 10**400, float("nan"), "", "\0", "\ud800", [], [[1]], {})
READERS = {
    "project.inpaint": lambda path: run_to_completion(Document.open_project_steps(path)),
    "dictionary.atoms": Dictionary.load,
    "recipe.json": Recipe.load,
}


def iterate_value_mutations(tree):
    yield from INVALID_VALUES
    if isinstance(tree, dict):
        for key, value in tree.items():
            yield from (tree | {key: mutation} for mutation in iterate_value_mutations(value))


def iterate_member_mutations(name, content):
    if name.endswith(".json"):
        yield from (
            json.dumps(mutation).encode()
            for mutation in iterate_value_mutations(json.loads(content))
        )
        return
    array = np.load(io.BytesIO(content))
    reshaped_arrays = array[:0], array[1:], array.T, array[None], array.flat[0]
    for mutation in (
        *reshaped_arrays,
        array * np.nan,
        -np.int64(array),
        array > 0,
        array.astype(str),
    ):
        np.save(file := io.BytesIO(), mutation)
        yield file.getvalue()


def iterate_file_mutations(path):
    if not zipfile.is_zipfile(path):
        yield from iterate_member_mutations(path.name, path.read_bytes())
        return
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for name, content in members.items():
        for mutation in iterate_member_mutations(name, content):
            with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
                for member_name, member_content in (members | {name: mutation}).items():
                    archive.writestr(member_name, member_content)
            yield file.getvalue()


@pytest.mark.parametrize(("version", "name"), [*product("1", READERS), ("2", "project.inpaint")])
def test_mutated_file_loads_or_raises_a_one_line_error_with_its_name(tmp_path, version, name):
    shutil.copy(STORED_DIRECTORY / version / "photo.png", tmp_path)
    path = tmp_path / name
    messages = []
    for content in iterate_file_mutations(STORED_DIRECTORY / version / name):
        path.write_bytes(content)
        try:
            READERS[name](path)
        except InputError as error:
            messages.append(str(error))
    assert len(messages) > 30
    assert not [
        message
        for message in messages
        if name not in message and "the project's photo" not in message
    ]
    assert not [message for message in messages if not message.isprintable()]
