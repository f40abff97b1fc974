"""Learn a dictionary from a photo, and save it."""

import argparse
from pathlib import Path

from inpaint_studio.cli.options import add_settings, get_explicit_options
from inpaint_studio.cli.terminal import print_message, run_with_progress_bar
from inpaint_studio.core.settings import FillSettings, LearnSettings
from inpaint_studio.files.dictionary import SUFFIX
from inpaint_studio.files.disk import FileError, format_path
from inpaint_studio.files.masks import read_hole_mask
from inpaint_studio.files.photo import Photo
from inpaint_studio.workflows.recipe import Recipe
from inpaint_studio.workflows.repair import InpaintingInput, learn_dictionary_steps


def add_options(parser: argparse.ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument("photo", type=Path, metavar="PHOTO")
    add_argument(
        "--mask", dest="mask_path", metavar="FILE", help="Learn near this damage, and not from it."
    )
    add_argument(
        "--invert-mask", dest="invert", action="store_true", help="In the mask, black is damaged."
    )
    add_argument("-o", "--output", type=Path, metavar="FILE", help=f"(default: NAME{SUFFIX})")
    add_argument("--overwrite", action="store_true", help="Replace an existing file.")
    add_settings(parser, "learning", LearnSettings)
    add_settings(parser, "method", FillSettings, included_names=("method", "seed"))


def run_command(options: argparse.Namespace) -> int:
    recipe = Recipe().apply_values(get_explicit_options(options, Recipe().to_flat_dict()))
    photo = Photo.open(options.photo)
    target = options.output or options.photo.with_suffix(SUFFIX)
    if target.exists() and not options.overwrite:
        raise FileError(target, "it exists, and only --overwrite replaces it")
    mask = None
    if options.mask_path:
        mask = read_hole_mask(options.mask_path, photo.pixels.shape, options.invert)
    inpainting_input = InpaintingInput.validate_input(
        photo.pixels, mask, None, photo.decoded_image.has_alpha
    )
    dictionary = run_with_progress_bar(learn_dictionary_steps(inpainting_input, recipe), "Learning")
    dictionary.save(target)
    size = dictionary.patch_size
    print_message(
        f"{dictionary.atoms.shape[-2]} atoms of {size}x{size} pixels, in {format_path(target)}."
    )
    return 0
