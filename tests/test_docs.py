import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest
from samples import draw_text, load_cat_image, save_image

from inpaint_studio import Recipe, wavelet
from inpaint_studio.cli.main import run_command_line

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def extract_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def extract_commands(page):
    lines = "".join(extract_code_blocks(page, "sh")).splitlines()
    command_pattern = re.compile(r"(inpaint-studio|\./run) (remove|learn|wavelet)")
    return [shlex.split(line, comments=True)[1:] for line in lines if command_pattern.match(line)]


@pytest.fixture
def _example_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    photo, mask = draw_text(load_cat_image(200, 300), position=(0.6, 0.8), size=24)
    for name, pixels in {"photo.jpg": photo, "scans/a.jpg": photo, "mask.png": mask}.items():
        save_image(tmp_path / name, pixels)
    grey = load_cat_image(64, 64)[..., 1]
    save_image(tmp_path / "grey.png", grey)
    np.savez("received", coefficients=wavelet.decompose(grey, 1), lost=grey % 3 == 0, levels=1)


@pytest.mark.usefixtures("_example_files")
@pytest.mark.parametrize(
    "page",
    [
        page
        for page in PAGES
        if extract_commands(page) or extract_code_blocks(page, "(?:python|json)")
    ],
    ids=lambda page: page.name,
)
def test_documented_examples_run(page):
    exec("".join(extract_code_blocks(page, "python")), {})  # the examples contain assertions
    for arguments in extract_commands(page):
        assert run_command_line(arguments) == 0
    for text in extract_code_blocks(page, "json"):
        Path("recipe.json").write_text(text)
        assert Recipe.load("recipe.json") != Recipe()


def test_relative_links_resolve():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))
    ]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []


def test_settings_page_matches_declared_settings():
    script = runpy.run_path(str(ROOT / "scripts" / "make_settings_page.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"]()
