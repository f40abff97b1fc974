"""List where the current detector sees overlays in the clean photos, for training to focus on."""

import argparse
import json
from pathlib import Path

import numpy as np
from PIL import Image

from inpaint_studio.core.detection.overlay_pyramid import CELL_SIZE, build_pyramid_steps
from inpaint_studio.core.events import run_to_completion
from inpaint_studio.core.masks.regions import find_components

MIN_LOGIT = 0
MIN_CELL_COUNT = 3


def list_false_positives(path: Path) -> list[tuple[int, int, float]]:
    """The row and column of each, and its largest logit."""
    rgb = np.asarray(Image.open(path).convert("RGB"))
    false_positives = []
    for level in run_to_completion(build_pyramid_steps(rgb)):
        for cells in find_components(level.logits > MIN_LOGIT):
            if np.count_nonzero(cells.mask) >= MIN_CELL_COUNT:
                centre = cells.box.scale(CELL_SIZE * level.factor).centre
                logit = float(level.logits[cells.box.slices][cells.mask].max())
                false_positives.append((*centre, logit))
    return false_positives


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", help="names of photo sets")
    parser.add_argument("--data", type=Path, default=Path("build/training"))
    options = parser.parse_args()
    negatives = [
        (name, index, *false_positive)
        for name in options.sets
        for index, path in enumerate(sorted((options.data / "photos" / name).iterdir()))
        for false_positive in list_false_positives(path)
    ]
    (options.data / "negatives.json").write_text(json.dumps(negatives), "utf-8")


if __name__ == "__main__":
    main()
