"""Write the guide that the Help menu shows: docs/guide.md without its pictures and links."""

import re
from pathlib import Path

from inpaint_studio.gui.help import GUIDE_PATH

SOURCE_PATH = Path(__file__).parents[1] / "docs" / "guide.md"


def render_guide() -> str:
    text = re.sub(r"^!\[.*\]\(.*\)\n\n", "", SOURCE_PATH.read_text("utf-8"), flags=re.MULTILINE)
    return re.sub(r"\[([^]]+)\]\([^)]+\)", r"\1", text)


if __name__ == "__main__":
    GUIDE_PATH.write_text(render_guide(), "utf-8")
