"""Build the training data: photos reduced to compact files, and fonts reduced to their subsets."""

import argparse
import json
import logging
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random

from fontTools import subset
from PIL import Image, ImageOps

from training import sources

MIN_PHOTO_SIDE = 300  # pixels
# For each photo set, the longest short side in pixels and the AVIF quality.
PHOTO_ENCODINGS = {"detailed": (800, 80), "general": (512, 62), "signs": (560, 62)}
MAX_FONTS_PER_FAMILY = 7
LATIN_CODE_POINTS = (*range(32, 127), *map(ord, "©®°•"))
CODE_POINTS = {
    "cjk": (
        *range(0x4E00, 0x9FA0, 23),
        *range(0x3042, 0x30F0, 2),
        *range(0xAC00, 0xD7A0, 97),
        *map(ord, "一二三十人大小上下不中了的是我你他在有这个们来说，。、？！" * 4),  # noqa: RUF001
    ),
    "arabic": (*range(0x627, 0x63B), *range(0x641, 0x64B)),
    "cyrillic": tuple(range(0x430, 0x450)),
    "indic": (*range(0x905, 0x939), *range(0xE01, 0xE2F)),
    "icon": (*range(0xE000, 0xEB50, 2), *range(0xF000, 0xF2E0)),
}
ARABIC_PRESENTATION_FORMS = range(0xFE70, 0xFEFD)


def convert_photo(source: Path, output_directory: Path) -> None:
    short_side, quality = PHOTO_ENCODINGS[output_directory.name]
    target = output_directory / (re.sub(r"\W+", "_", "_".join(source.parts[-4:])) + ".avif")
    if target.exists():
        return
    photo = ImageOps.exif_transpose(Image.open(source)).convert("RGB")
    if min(photo.size) >= MIN_PHOTO_SIDE:
        photo = ImageOps.scale(photo, min(short_side / min(photo.size), 1), Image.LANCZOS)
        subsampling = "4:4:4" if output_directory.name == "detailed" else "4:2:0"
        photo.save(target, quality=quality, subsampling=subsampling, speed=10, max_threads=1)


def subset_font(source: Path, font_class: str, output_directory: Path) -> dict[str, str] | None:
    """Write the glyphs that training draws. Returns the index entry, or None if it lacks them."""
    logging.disable(logging.WARNING)
    options = subset.Options(font_number=0, layout_features=["kern"], hinting=font_class == "mono")
    font = subset.load_font(str(source), options)
    available = font.getBestCmap() or {}
    characters = [code for code in CODE_POINTS.get(font_class, ()) if code in available]
    if not (characters if font_class in CODE_POINTS else ord("a") in available):
        return None
    subsetter = subset.Subsetter(options)
    subsetter.populate(unicodes=[*LATIN_CODE_POINTS, *characters, *ARABIC_PRESENTATION_FORMS])
    subsetter.subset(font)
    name = f"{font_class}-{source.stem}.ttf"
    font.save(output_directory / name)
    return {"class": font_class, "file": name, "characters": "".join(map(chr, characters))}


def prepare_fonts(cache_directory: Path, output_directory: Path) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    index: dict[str, list[list[dict[str, str]]]] = {}
    for font_class, families in sources.FONT_FAMILIES.items():
        for family in families:
            paths = sources.list_font_files(family, cache_directory)
            paths = Random(0).sample(paths, min(len(paths), MAX_FONTS_PER_FAMILY))
            entries = [subset_font(path, font_class, output_directory) for path in paths]
            if usable := [entry for entry in entries if entry]:
                index.setdefault(font_class, []).append(usable)
    (output_directory / "index.json").write_text(json.dumps(index), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=Path("build/debian"))
    parser.add_argument("--output", type=Path, default=Path("build/training"))
    for name in PHOTO_ENCODINGS:
        parser.add_argument(f"--{name}", type=Path, nargs="*", default=[], metavar="DIRECTORY")
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        tasks = []
        if not (options.output / "fonts" / "index.json").exists():
            tasks.append(pool.submit(prepare_fonts, options.cache, options.output / "fonts"))
        for name in PHOTO_ENCODINGS:
            paths = sources.list_debian_photos(options.cache) if name == "detailed" else []
            for directory in getattr(options, name):
                paths += [path for path in directory.rglob("*") if path.suffix in (".jpg", ".png")]
            output_directory = options.output / "photos" / name
            if paths:
                output_directory.mkdir(parents=True, exist_ok=True)
            tasks += [pool.submit(convert_photo, path, output_directory) for path in paths]
        for task in tasks:
            task.result()


if __name__ == "__main__":
    main()
