"""Training examples of the overlay networks, as uint8 arrays of shape (H, W, channels)."""

import json
from pathlib import Path

import cv2
import numpy as np

from inpaint_studio import Dictionary, inpaint
from inpaint_studio.core.arrays import Floats, Mask, Pixels
from training.overlays.backgrounds import Backgrounds, load_photo_sets
from training.overlays.compositing import Composite, Compositor
from training.overlays.degradation import Degradation, sample_degradation
from training.overlays.layouts import Layouts
from training.overlays.typography import Typography
from training.sampling import (
    Sampler,
    blur_image,
    compute_luma,
    convert_to_bytes,
    dilate_mask,
)

DETECTION_SIDE = 384
FUSION_SIDE = 160
CELL_SIZE = 8  # pixels per output of the detector
DETECTED_TYPE_SIZES = (4.5, 100)  # pixels; other type belongs to another level of the pyramid
LOG_SIZE_LEVELS = 25  # steps of the size label for each doubling
MASK_CONTRAST = 10 / 255  # a shadow or glow that changes a pixel by more is in the mask
FOOTPRINT_CONTRAST = 3 / 255
HARD_NEGATIVE_PROBABILITY = 0.2
MAX_PIXEL_WEIGHT = 4  # what a weight of 255 stands for


class OverlayExamples:
    """Draws from the photos and fonts that `prepare_data` wrote to `directory`."""

    def __init__(self, directory: Path) -> None:
        self.random = Sampler(0)
        photos = load_photo_sets(directory / "photos")
        typography = Typography(directory / "fonts", self.random)
        layouts = Layouts(typography, self.random)
        negatives_path = directory / "negatives.json"  # written by mine_negatives
        self._negatives = json.loads(negatives_path.read_bytes()) if negatives_path.exists() else []
        self._compositor = Compositor(typography, self.random)
        self._scenes = Backgrounds(
            photos, {"detailed": 25, "general": 42, "signs": 33}, layouts, self.random
        )
        self._textures = Backgrounds(
            photos, {"detailed": 70, "general": 25, "signs": 5}, layouts, self.random
        )

    def make_detection_example(self) -> tuple[Pixels, Pixels]:
        """Pixels: RGB, mask, footprint, loss weight.

        Cells: region, its loss weight, log type size, panel, and the weight for cropping.
        """
        random = self.random
        degradation = sample_degradation(DETECTION_SIDE, random)
        zoom = degradation.input_side / DETECTION_SIDE
        sign_size = random.log_uniform(10, 60)
        sign = np.zeros((degradation.input_side,) * 2, np.float32)
        focus = np.zeros((DETECTION_SIDE // CELL_SIZE,) * 2)
        if self._negatives and random.bernoulli(HARD_NEGATIVE_PROBABILITY):
            (negative,) = random.choices(self._negatives, [row[-1] for row in self._negatives])
            photo, position = self._scenes.sample_negative(degradation.input_side, negative)
            row, column = np.int32(position * len(focus))
            focus[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3] = 255
        else:
            photo = self._scenes.sample_background(degradation.input_side, blur_probability=0.08)
            if random.bernoulli(0.06):
                self._scenes.add_grid(photo)
            if random.bernoulli(0.08):
                self._scenes.add_wires(photo)
            if random.bernoulli(0.2):
                sign = self._scenes.add_sign(photo, sign_size * zoom)
        composite = Composite(photo)
        for _ in range(random.choice([0, 1, 2] if focus.any() else [0, 1, 1, 2, 2, 3, 3, 4])):
            # Type too small to read must still hint where a finer level is worth searching.
            size = random.log_uniform(*random.sample_key({(5, 9): 1, (9, 110): 4, (13, 56): 5}))
            self._compositor.add_overlay(composite, size * zoom)
        if random.bernoulli(0.03):  # what an incomplete repair leaves
            remainder = (0.6 + 0.3 * random.sample_smooth_noise(sign.shape, 12)).clip(0.25, 1)
            composite.image += (1 - remainder[..., None]) * (composite.clean - composite.image)
        coverage, contrast = self._resize_labels(composite, DETECTION_SIDE)
        mask = (coverage > 0.2) | (contrast > MASK_CONTRAST)
        footprint = dilate_mask(mask | (contrast > FOOTPRINT_CONTRAST), degradation.halo_radius)
        sign_mask = resize_plane(sign, DETECTION_SIDE) > 0.2
        sizes = pool_cells(composite.type_size / zoom)
        region = close_cells(sizes)
        labelled_sizes = np.where(region > 0, region, close_cells(pool_cells(sign) * sign_size))
        labelled_sizes[(region == 0) & (labelled_sizes > 0)] = sign_size
        # The segmenter also outlines scene text, which it only sees if the user points at it.
        mask |= sign_mask
        footprint |= dilate_mask(sign_mask, degradation.halo_radius)
        image = degradation.apply(composite.image)
        # A missed pixel shows by its contrast, and a false one by the detail that it would lose.
        luma = compute_luma(image)
        detail = cv2.absdiff(luma, cv2.medianBlur(luma, 5)) * ~dilate_mask(mask, 1)
        weight = np.where(mask, 0.7 + 4 * contrast.clip(max=0.5), 1 + (detail / 25).clip(max=2))
        weight *= self._make_segmentation_weight(labelled_sizes > 0)
        is_out_of_range = (region > 0) & (region.clip(*DETECTED_TYPE_SIZES) != region)
        is_border = dilate_mask(region > 0, 1) & (region == 0)
        region_weight = np.where(dilate_mask(is_out_of_range, 2), 0, np.where(is_border, 60, 255))
        panel = resize_plane(composite.panel, DETECTION_SIDE // CELL_SIZE)
        focus = np.maximum(focus, np.where(labelled_sizes > 0, 20, 1))
        log_sizes = LOG_SIZE_LEVELS * np.log2(labelled_sizes.clip(1, 1000))
        labels = [mask * np.uint8(255), footprint * np.uint8(255)]
        labels.append(convert_to_bytes(weight / MAX_PIXEL_WEIGHT))
        cells = (
            np.dstack([255 * (region > 0), region_weight, log_sizes, 255 * panel, focus])
            .round()
            .astype(np.uint8)
        )
        return cv2.merge([*cv2.split(image), *labels]), cells

    def make_fusion_example(self, *, uses_dictionary: bool) -> tuple[Pixels]:
        """RGB of the input, the target and the fill; the mask; the overlay's coverage."""
        random = self.random
        while True:
            degradation = sample_degradation(FUSION_SIDE, random)
            photo = self._textures.sample_background(degradation.input_side, blur_probability=0.2)
            composite = Composite(photo)
            size = random.choice([random.log_uniform(10, 110), random.log_uniform(16, 56)])
            size *= degradation.input_side / FUSION_SIDE
            if not self._compositor.add_overlay(composite, size, is_centred=True):
                continue
            coverage, contrast = self._resize_labels(composite, FUSION_SIDE)
            panel = resize_plane(composite.panel, FUSION_SIDE)
            mask = self._simulate_detected_mask(coverage, contrast, degradation)
            mask |= dilate_mask(panel > 0.1, random.randint(1, 3))
            coverage = np.maximum(coverage, panel)
            if 0.01 < mask.mean() < 0.8:
                break
        if random.bernoulli(0.015):  # a false detection, which must change nothing
            composite.image = composite.clean
        image = degradation.apply(composite.image)
        if uses_dictionary:
            effort = random.sample_key({"quick": 92, "balanced": 8})
            fill = inpaint(
                image, mask, effort=effort, texture=0, dictionary=Dictionary.load_builtin()
            )
        else:
            fill = cv2.inpaint(image, mask.view(np.uint8), 2, cv2.INPAINT_NS)
        labels = convert_to_bytes(np.dstack([mask, coverage]))
        return (np.dstack([image, degradation.apply(composite.clean), fill, labels]),)

    def _resize_labels(self, composite: Composite, side: int) -> tuple[Floats, Floats]:
        """The overlays' coverage, and their largest change of a channel."""
        return resize_plane(composite.coverage, side), resize_plane(composite.contrast, side)

    def _make_segmentation_weight(self, labelled_cells: Mask) -> Mask:
        """True near text and in a few random areas, as a loose selection would be."""
        noise = self.random.sample_smooth_noise(labelled_cells.shape, 6)
        cells = dilate_mask(labelled_cells, self.random.randint(2, 8)) | (noise > 1.4)
        return cells.repeat(CELL_SIZE, 0).repeat(CELL_SIZE, 1)

    def _simulate_detected_mask(
        self, coverage: Floats, contrast: Floats, degradation: Degradation
    ) -> Mask:
        """The overlay with an uneven margin, some omissions and some false positives."""
        random = self.random
        mask = coverage > random.uniform(0.05, 0.35)
        mask |= contrast > MASK_CONTRAST * random.log_uniform(0.6, 3)
        margin_weights = {0: 15, 1: 25, 2: 30, 3: 20, 5: 10}
        margin = random.sample_key(
            margin_weights if degradation.halo_radius else {0: 6, 1: 3, 3: 1}
        )
        mask = dilate_mask(mask, random.randint(6, 16) if random.bernoulli(0.03) else margin)
        if random.bernoulli(0.5):
            threshold = 0.4 + 0.08 * random.sample_smooth_noise(mask.shape, 16)
            mask = blur_image(np.float32(mask), random.uniform(0.5, 1)) > threshold.clip(0.1)
        if random.bernoulli(0.3):
            false_positives = random.sample_smooth_noise(mask.shape, random.randint(6, 30)) > 1.5
            mask |= false_positives & dilate_mask(mask, random.randint(4, 24))
        if random.bernoulli(0.12):
            mask &= random.sample_smooth_noise(mask.shape, 30) < 1.7
        return mask


def resize_plane(plane: Floats, side: int) -> Floats:
    method = cv2.INTER_AREA if len(plane) > side else cv2.INTER_LINEAR
    return cv2.resize(plane, (side, side), interpolation=method)


def pool_cells(plane: Floats) -> Floats:
    """The maximum of each cell of the detector's grid."""
    cell_count = DETECTION_SIDE // CELL_SIZE
    window = np.ones((round(len(plane) / cell_count),) * 2, np.uint8)
    pooled = cv2.dilate(plane, window)
    return cv2.resize(pooled, (cell_count,) * 2, interpolation=cv2.INTER_NEAREST_EXACT)


def close_cells(sizes: Floats) -> Floats:
    """Close the gaps between letters and words, in a plane of type sizes that is 0 elsewhere."""
    width = 2 * round(0.3 * float(sizes.max()) / CELL_SIZE) + 1
    return cv2.morphologyEx(sizes, cv2.MORPH_CLOSE, np.ones((width, width), np.uint8))
