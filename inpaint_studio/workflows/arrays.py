"""The public functions on arrays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from inpaint_studio.core.arrays import Mask, Pixels
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.events import EventGenerator, run_to_completion
from inpaint_studio.core.masks.regions import Detection, rasterize_regions
from inpaint_studio.core.settings import (
    Area,
    DetectSettings,
    Effort,
    FillSettings,
    LearnSettings,
    Method,
    Settings,
    Solver,
    Target,
)
from inpaint_studio.core.unblending.matting import shared
from inpaint_studio.core.unblending.matting.images import NormalizedImage
from inpaint_studio.files.decoded_image import MAX_CHANNEL_COUNT, DecodedImage
from inpaint_studio.files.dictionary import Dictionary
from inpaint_studio.workflows import known_overlays
from inpaint_studio.workflows.detection_input import create_normalized_image, detect_damage_steps
from inpaint_studio.workflows.overlay_removal import remove_overlays_steps, segment_region_steps
from inpaint_studio.workflows.recipe import Recipe
from inpaint_studio.workflows.repair import (
    InpaintingInput,
    learn_dictionary_steps,
    repair_image_steps,
)


def inpaint(
    image: ArrayLike,
    mask: ArrayLike,
    *,
    dictionary: Dictionary | None = None,
    exclude: ArrayLike | None = None,
    alpha: bool | None = None,
    method: Method = FillSettings.method,
    effort: Effort = FillSettings.effort,
    texture: float = FillSettings.texture,
    lasso_penalty: float = FillSettings.lasso_penalty,
    known_weight: float = FillSettings.known_weight,
    seed: int = FillSettings.seed,
    patch_size: int = LearnSettings.patch_size,
    n_atoms: int = LearnSettings.n_atoms,
    iterations: int = LearnSettings.iterations,
    batch_size: int = LearnSettings.batch_size,
    penalty: float = LearnSettings.penalty,
    forgetting: float = LearnSettings.forgetting,
    per_channel: bool = LearnSettings.per_channel,
    solver: Solver = LearnSettings.solver,
) -> Pixels:
    """Fill the masked pixels of an image from a dictionary of its patches [1]_.

    Parameters
    ----------
    image : array_like
        (H, W) or (H, W, C), of uint8, uint16 or float. The values under `mask` are ignored.
    mask : array_like
        (H, W), true or non-zero at the pixels to fill.
    dictionary : Dictionary, optional
        The atoms for the fill. Without it, they are learned from `image`.
    exclude : array_like, optional
        An (H, W) mask of pixels that are never a source for the fill.
    alpha : bool, optional
        Whether the last channel is opacity. By default it is when there are 2 or 4 channels and
        it is mostly opaque.
    method : {"refined", "lasso", "beta-process"}
        The accurate method, the textbook one, or a Bayesian one [2]_.
    effort : {"quick", "balanced", "best"}
        More effort gives a more exact fill.
    texture : float
        From 0 to 1: how much grain the fill takes from its surroundings.
    lasso_penalty : float
        For the lasso method: the weight of the L1 term in each patch's sparse code.
    known_weight : float
        For the lasso method: the weight of a known pixel's own value against a patch's estimate.
    seed : int
        The same seed gives the same result.
    patch_size, n_atoms, iterations, batch_size, penalty, forgetting, per_channel, solver
        As for `learn_dictionary`. They apply when `dictionary` is None.

    Returns
    -------
    ndarray
        A copy of `image`, with its shape and dtype, that is bit-identical outside `mask`.

    References
    ----------
    .. [1] Mairal, Bach, Ponce and Sapiro, "Online Dictionary Learning for Sparse Coding", 2009.
    .. [2] Zhou et al., "Non-Parametric Bayesian Dictionary Learning for Sparse Image
       Representations", 2009.
    """
    return run_to_completion(inpaint_steps(**locals()))


def inpaint_steps(
    image: ArrayLike,
    mask: ArrayLike,
    *,
    dictionary: Dictionary | None = None,
    exclude: ArrayLike | None = None,
    alpha: bool | None = None,
    method: Method = FillSettings.method,
    effort: Effort = FillSettings.effort,
    texture: float = FillSettings.texture,
    lasso_penalty: float = FillSettings.lasso_penalty,
    known_weight: float = FillSettings.known_weight,
    seed: int = FillSettings.seed,
    patch_size: int = LearnSettings.patch_size,
    n_atoms: int = LearnSettings.n_atoms,
    iterations: int = LearnSettings.iterations,
    batch_size: int = LearnSettings.batch_size,
    penalty: float = LearnSettings.penalty,
    forgetting: float = LearnSettings.forgetting,
    per_channel: bool = LearnSettings.per_channel,
    solver: Solver = LearnSettings.solver,
) -> EventGenerator[Pixels]:
    """Run `inpaint` as a generator of events. Stop iterating to cancel.

    Parameters
    ----------
    image, mask, dictionary, exclude, alpha
        As for `inpaint`. They are validated before the first step.
    method, effort, texture, lasso_penalty, known_weight, seed
        As for `inpaint`.
    patch_size, n_atoms, iterations, batch_size, penalty, forgetting, per_channel, solver
        As for `learn_dictionary`.

    Returns
    -------
    generator
        It yields `Event` objects, and returns the result of `inpaint`.
    """
    recipe = _create_recipe(locals(), FillSettings, LearnSettings)
    if mask is None:
        raise InputError("mask must be an (H, W) array, not None; detect_mask(image) returns one")
    pixels = _convert_image(image)
    inpainting_input = _validate_input(pixels, mask, exclude, _infer_alpha(image, alpha))

    def repair_steps() -> EventGenerator[Pixels]:
        result = yield from repair_image_steps(inpainting_input, recipe, dictionary)
        return result.reshape(pixels.shape)

    return repair_steps()


def learn_dictionary(
    image: ArrayLike,
    mask: ArrayLike | None = None,
    *,
    exclude: ArrayLike | None = None,
    alpha: bool | None = None,
    patch_size: int = LearnSettings.patch_size,
    n_atoms: int = LearnSettings.n_atoms,
    iterations: int = LearnSettings.iterations,
    batch_size: int = LearnSettings.batch_size,
    penalty: float = LearnSettings.penalty,
    forgetting: float = LearnSettings.forgetting,
    per_channel: bool = LearnSettings.per_channel,
    solver: Solver = LearnSettings.solver,
    method: Method = FillSettings.method,
    seed: int = FillSettings.seed,
) -> Dictionary:
    """Learn a dictionary from the intact patches of an image, by online learning [1]_.

    Parameters
    ----------
    image : array_like
        (H, W) or (H, W, C), of uint8, uint16 or float.
    mask : array_like, optional
        An (H, W) mask of the damage. Patches are sampled near it, and not from it.
    exclude : array_like, optional
        An (H, W) mask of pixels that are never sampled.
    alpha : bool, optional
        Whether the last channel is opacity, as for `inpaint`.
    patch_size : int
        The side of an atom, in pixels.
    n_atoms : int
        The number of atoms.
    iterations : int
        The number of mini-batches. 0 selects it automatically.
    batch_size : int
        The number of patches in a mini-batch.
    penalty : float
        The weight of the L1 term. A higher one makes a patch use fewer atoms.
    forgetting : float
        How fast early mini-batches lose weight. 0 weights them all equally.
    per_channel : bool
        Learn a dictionary for each colour channel.
    solver : {"coordinate", "landweber"}
        The lasso solver. Landweber's iteration is much slower.
    method : {"refined", "lasso", "beta-process"}
        "beta-process" learns by Gibbs sampling instead [2]_. The other two are equivalent here.
    seed : int
        The same seed gives the same result.

    Returns
    -------
    Dictionary

    References
    ----------
    .. [1] Mairal, Bach, Ponce and Sapiro, "Online Dictionary Learning for Sparse Coding", 2009.
    .. [2] Zhou et al., "Non-Parametric Bayesian Dictionary Learning for Sparse Image
       Representations", 2009.
    """
    recipe = _create_recipe(locals(), FillSettings, LearnSettings)
    pixels = _convert_image(image)
    inpainting_input = _validate_input(pixels, mask, exclude, _infer_alpha(image, alpha))
    return run_to_completion(learn_dictionary_steps(inpainting_input, recipe))


def detect_mask(
    image: ArrayLike,
    *,
    target: Target = DetectSettings.target,
    sensitivity: float = DetectSettings.sensitivity,
    area: Area = DetectSettings.area,
    colour: str = DetectSettings.colour,
    tolerance: int = DetectSettings.tolerance,
) -> Mask:
    """Detect damage, and return the mask of the confident detections.

    Parameters
    ----------
    image : array_like
        (H, W) or (H, W, C), of uint8, uint16 or float.
    target : {"text", "scratches", "sensor-dust", "colour"}
        What to detect: text and other overlays, scratches and dust, sensor dust, or one colour.
        For scratches, a fourth channel that is an infrared scan gives the mask.
    sensitivity : float
        From 0 to 1. Higher detects fainter damage, with more false positives.
    area : str
        The half or quarter of the image in which detections count, such as "lower-right".
    colour : str
        For the target "colour": the colour to detect, as "#rrggbb".
    tolerance : int
        For the target "colour": the largest distance from `colour`, in 8-bit levels.

    Returns
    -------
    ndarray
        (H, W), of bool. For text, it has every pixel that the overlay changed visibly, so that
        `inpaint` leaves no ghost.
    """
    settings = _create_recipe(locals(), DetectSettings).detect
    if isinstance(image, Image.Image) and image.mode in ("CMYK", "YCbCr"):
        image = image.convert("RGB")
    decoded_image = _create_decoded_image(_validate_input(_convert_image(image), None, None, None))
    detections = _detect_confident_damage(decoded_image, settings)
    regions = (detection.footprint or detection.region for detection in detections)
    return rasterize_regions(regions, decoded_image.pixels.shape)


def remove_overlay(
    image: ArrayLike,
    region: ArrayLike | None = None,
    *,
    overlay: ArrayLike | None = None,
    sensitivity: float = DetectSettings.sensitivity,
    area: Area = DetectSettings.area,
    effort: Effort = FillSettings.effort,
    texture: float = FillSettings.texture,
    dictionary: Dictionary | None = None,
    seed: int = FillSettings.seed,
    exclude: ArrayLike | None = None,
    alpha: bool | None = None,
) -> Pixels:
    """Remove text, date stamps and watermarks, and recover what shows through them.

    Parameters
    ----------
    image : array_like
        (H, W) or (H, W, C), of uint8, uint16 or float.
    region : array_like, optional
        An (H, W) mask that loosely covers the overlay. Without it, overlays are detected.
    overlay : array_like, optional
        The (h, w, 4) RGBA pixels of a known logo. Its position, size, opacity and blend space are
        fitted, and it alone is removed. If it is not in `image`, the result equals `image`.
    sensitivity : float
        From 0 to 1. Higher detects fainter overlays, with more false positives.
    area : str
        The half or quarter of the image in which detections count.
    effort : {"quick", "balanced", "best"}
        More effort gives a more exact fill.
    texture : float
        From 0 to 1: how much grain the estimated pixels take from their surroundings.
    dictionary : Dictionary, optional
        The atoms for the fill. Without it, they are learned from `image`.
    seed : int
        The same seed gives the same result.
    exclude : array_like, optional
        An (H, W) mask of pixels that are never a source for the fill.
    alpha : bool, optional
        Whether the last channel is opacity, as for `inpaint`.

    Returns
    -------
    ndarray
        A copy of `image` in which only the overlays and their halos have changed.
    """
    recipe = Recipe().changed(
        sensitivity=sensitivity, area=area, effort=effort, texture=texture, seed=seed
    )
    pixels = _convert_image(image)
    inpainting_input = _validate_input(pixels, region, exclude, _infer_alpha(image, alpha))
    decoded_image = _create_decoded_image(inpainting_input)
    if isinstance(image, Image.Image) and image.mode == "CMYK":
        decoded_image = replace(decoded_image, colour_model="cmyk")
    if overlay is not None:
        if region is not None:
            raise InputError("give either region or overlay, not both")
        if isinstance(overlay, Image.Image) and overlay.has_transparency_data:
            overlay = np.asarray(overlay.convert("RGBA"))
        removal = run_to_completion(
            known_overlays.remove_known_overlay_steps(
                inpainting_input, decoded_image, overlay, recipe, dictionary
            )
        )
        return removal.pixels.reshape(pixels.shape) if removal else pixels.copy()
    if region is None:
        detections = _detect_confident_damage(decoded_image, recipe.detect)
        mask = rasterize_regions((detection.region for detection in detections), pixels.shape)
    else:
        mask = run_to_completion(
            segment_region_steps(decoded_image, decoded_image.pixels, inpainting_input.mask)
        )
    steps = remove_overlays_steps(
        replace(inpainting_input, mask=mask), decoded_image, recipe, dictionary
    )
    return run_to_completion(steps).pixels.reshape(pixels.shape)


def estimate_overlay(images: Iterable[ArrayLike]) -> Pixels:
    """Estimate the overlay that several photos share, by multi-image matting [1]_.

    Parameters
    ----------
    images : iterable of array_like
        At least 4 photos, of any sizes and orientations. At most 24 are read: spread evenly over
        a sequence, or the first of any other iterable.

    Returns
    -------
    ndarray
        (h, w, 4), of uint8: the RGBA pixels that `remove_overlay` takes as `overlay`.

    Raises
    ------
    InputError
        If the photos are too few, or share no overlay.

    References
    ----------
    .. [1] Dekel, Rubinstein, Liu and Freeman, "On the Effectiveness of Visible Watermarks", 2017.
    """
    if not isinstance(images, Iterable) or (isinstance(images, np.ndarray) and images.ndim < 4):
        raise InputError("images must be a list of photos, not one array or image")
    sequence = (
        images if isinstance(images, Sequence) else list(islice(images, shared.MAX_PHOTO_COUNT))
    )

    def load_image(index: int) -> NormalizedImage:
        image = sequence[index]
        if isinstance(image, Image.Image) and image.mode in ("CMYK", "YCbCr"):
            image = image.convert("RGB")
        validated = _validate_input(_convert_image(image), None, None, None)
        return create_normalized_image(_create_decoded_image(validated), validated.image)

    indices = known_overlays.select_sample_indices(len(sequence))
    loaders = [partial(load_image, index) for index in indices]
    return run_to_completion(shared.estimate_shared_overlay_steps(loaders))


def _detect_confident_damage(image: DecodedImage, settings: DetectSettings) -> list[Detection]:
    detections = run_to_completion(detect_damage_steps(image, image.pixels, settings))
    return [detection for detection in detections if detection.is_confident]


def _create_decoded_image(inpainting_input: InpaintingInput) -> DecodedImage:
    channel_count = inpainting_input.image.shape[2]
    if channel_count > MAX_CHANNEL_COUNT:
        raise InputError(
            f"image must be (H, W, C) with at most {MAX_CHANNEL_COUNT} channels, "
            f"not {inpainting_input.image.shape}"
        )
    return DecodedImage(
        inpainting_input.image, "grey" if channel_count < 3 else "rgb", inpainting_input.has_alpha
    )


def _convert_image(image: ArrayLike) -> Pixels:
    """Return `image` as an array of intensities, which a Pillow image's raw values may not be."""
    if isinstance(image, Image.Image):
        if image.mode in ("P", "PA"):
            return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
        if image.mode in ("HSV", "LAB"):  # their channels wrap around
            raise InputError(f"image has the Pillow mode {image.mode}; convert it to RGB")
    return np.asarray(image)


def _convert_mask(mask: ArrayLike | None) -> ArrayLike | None:
    """Resolve a Pillow palette, in which index 0 need not be black."""
    if isinstance(mask, Image.Image) and mask.mode == "P":
        return np.asarray(np.asarray(mask.convert("RGB")).any(axis=2))
    return mask


def _infer_alpha(image: ArrayLike, alpha: bool | None) -> bool | None:
    """Default `alpha` to what a Pillow image's mode declares."""
    if alpha is None and isinstance(image, Image.Image):
        return image.has_transparency_data and image.mode not in ("L", "RGB")
    return alpha


def _validate_input(
    pixels: Pixels, mask: ArrayLike | None, exclude: ArrayLike | None, alpha: bool | None
) -> InpaintingInput:
    return InpaintingInput.validate_input(
        pixels, _convert_mask(mask), _convert_mask(exclude), alpha
    )


def _create_recipe(arguments: Mapping[str, Any], *groups: type[Settings]) -> Recipe:
    """Return a recipe with those of a function's `arguments` that are settings of `groups`."""
    names = {setting.name for group in groups for setting in group.list_settings()}
    return Recipe().apply_values({name: arguments[name] for name in arguments if name in names})
