"""Learning from a photo and filling its mask: the computation that every front end shares."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from inpaint_studio.core.arrays import Mask, Pixels, get_white_level, validate_image, validate_mask
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.events import EventGenerator, Refined, scale_progress
from inpaint_studio.core.fill.image import fill_image_steps
from inpaint_studio.core.learn.atoms import FULL_TRAINING_BATCH_COUNT
from inpaint_studio.core.learn.from_photo import learn_atoms_steps, sample_atoms_steps
from inpaint_studio.files.dictionary import Dictionary
from inpaint_studio.workflows.recipe import Recipe

MIN_VISIBLE_OPACITY = 0.02  # the colour of a less opaque pixel is arbitrary
ALPHA_SAMPLE_SIZE_PIXELS = 256  # the longer side of the sample that identifies an alpha channel
# Mini-batches per square root of the masked pixel count, by effort. They keep learning to a small
# fraction of a repair's time.
BATCHES_PER_SQRT_PIXEL = {"quick": 0.02, "balanced": 0.05, "best": 0.4}
LEARNING_PROGRESS_FRACTION = 0.1
# Alpha counts as damaged where it is saturated and differs from its fill by this opacity. It is
# replaced only if this fraction of the masked pixels is damaged.
MAX_ALPHA_DIFFERENCE = 0.1
MIN_DAMAGED_ALPHA_FRACTION = 0.15


@dataclass(frozen=True, eq=False)
class InpaintingInput:
    """A validated (H, W, C) image, with its hole mask and the pixels that may not be a source."""

    image: Pixels
    mask: Mask
    exclusion_mask: Mask | None
    has_alpha: bool

    @classmethod
    def validate_input(
        cls, image: ArrayLike, mask: ArrayLike | None, exclude: ArrayLike | None, alpha: bool | None
    ) -> InpaintingInput:
        pixels = validate_image(image)
        hole_mask = (
            np.zeros(pixels.shape[:2], bool) if mask is None else validate_mask(mask, pixels)
        )
        exclusion_mask = (
            None if exclude is None else validate_mask(exclude, pixels, "exclusion area")
        )
        if alpha is None:
            alpha = _infer_alpha(pixels, hole_mask)
        return cls(pixels, hole_mask, exclusion_mask, alpha and pixels.shape[2] > 1)

    @property
    def colour_channels(self) -> Pixels:
        return self.image[..., : self.image.shape[2] - self.has_alpha]

    def compute_colour_exclusion_mask(self) -> Mask | None:
        """Add the transparent pixels to the exclusion mask, unless no source would remain."""
        if not self.has_alpha:
            return self.exclusion_mask
        unusable_mask: Mask = self.image[..., -1] < MIN_VISIBLE_OPACITY * get_white_level(
            self.image.dtype
        )
        if self.exclusion_mask is not None:
            unusable_mask |= self.exclusion_mask
        return self.exclusion_mask if (unusable_mask | self.mask).all() else unusable_mask

    def require_source_pixels(self) -> None:
        if self.mask.all():
            raise InputError("the mask covers the whole photo, so there is nothing to fill from")
        for row in range(len(self.mask)):
            is_usable = ~self.mask[row] & np.isfinite(self.image[row]).all(axis=1)
            if self.exclusion_mask is not None:
                is_usable &= ~self.exclusion_mask[row]
            if is_usable.any():
                return
        raise InputError(
            "every pixel outside the mask is excluded or not a number, "
            "so there is nothing to fill from"
        )


def _infer_alpha(image: Pixels, mask: Mask) -> bool:
    """Whether most non-zero values of the last channel are white, unlike those of CMYK's K."""
    if image.shape[2] not in (2, 4):
        return False
    stride = max(max(mask.shape) // ALPHA_SAMPLE_SIZE_PIXELS, 1)
    last_channel = image[::stride, ::stride, -1][~mask[::stride, ::stride]]
    opaque_count = np.count_nonzero(last_channel == get_white_level(image.dtype))
    return bool(2 * opaque_count > np.count_nonzero(last_channel))


def learn_dictionary_steps(
    inpainting_input: InpaintingInput, recipe: Recipe, initial_dictionary: Dictionary | None = None
) -> EventGenerator[Dictionary]:
    training_data = (
        inpainting_input.colour_channels,
        inpainting_input.mask,
        inpainting_input.compute_colour_exclusion_mask(),
    )
    if recipe.fill.method == "beta-process":
        steps = sample_atoms_steps(*training_data, recipe.learn, recipe.fill.seed)
    else:
        steps = learn_atoms_steps(
            *training_data,
            (initial_dictionary or Dictionary.load_builtin()).atoms,
            recipe.learn,
            recipe.fill.seed,
        )
    return Dictionary((yield from steps))


def repair_image_steps(
    inpainting_input: InpaintingInput, recipe: Recipe, dictionary: Dictionary | None = None
) -> EventGenerator[Pixels]:
    """Fill the mask, after learning a dictionary if none is given."""
    hole_pixel_count = np.count_nonzero(inpainting_input.mask)
    if not hole_pixel_count:
        return inpainting_input.image.copy()
    inpainting_input.require_source_pixels()
    learning_progress = 0.0
    if dictionary is None and recipe.fill.method == "beta-process":
        dictionary = Dictionary.load_builtin()  # for holes wider than the sampler's blocks
    if dictionary is None:
        if not recipe.learn.iterations and recipe.fill.method == "refined":
            batch_count = 1 + int(
                hole_pixel_count**0.5 * BATCHES_PER_SQRT_PIXEL[recipe.fill.effort]
            )
            recipe = recipe.changed(iterations=min(batch_count, FULL_TRAINING_BATCH_COUNT))
        learning_progress = LEARNING_PROGRESS_FRACTION
        dictionary = yield from scale_progress(
            learn_dictionary_steps(inpainting_input, recipe), 0, learning_progress
        )
    steps = fill_image_steps(
        inpainting_input.image,
        inpainting_input.mask,
        dictionary.atoms,
        recipe.fill,
        exclusion_mask=inpainting_input.compute_colour_exclusion_mask(),
        alpha=inpainting_input.has_alpha,
        alpha_exclusion_mask=inpainting_input.exclusion_mask,
    )
    return (yield from scale_progress(steps, learning_progress, 1))


def repair_photo_steps(
    inpainting_input: InpaintingInput, recipe: Recipe, dictionary: Dictionary | None
) -> EventGenerator[Pixels]:
    """Like `repair_image_steps`, but keeps the photo's alpha unless the damage is in it too."""
    result = yield from repair_image_steps(inpainting_input, recipe, dictionary)
    if inpainting_input.has_alpha:
        rows, columns = np.nonzero(inpainting_input.mask)
        original_alpha = inpainting_input.image[rows, columns, -1]
        white = get_white_level(result.dtype)
        difference = abs(original_alpha - np.float32(result[rows, columns, -1]))
        is_saturated = (original_alpha == 0) | (original_alpha == white)
        is_damaged = is_saturated & (difference > MAX_ALPHA_DIFFERENCE * white)
        if np.count_nonzero(is_damaged) < MIN_DAMAGED_ALPHA_FRACTION * len(rows):
            result[rows, columns, -1] = original_alpha
            alpha_index = result.shape[2] - 1
            yield Refined(1, rows, columns, original_alpha[:, None], first_channel=alpha_index)
    return result
