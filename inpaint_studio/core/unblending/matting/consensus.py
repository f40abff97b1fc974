"""Locating an unknown overlay: where the edges of several photos agree, once they are aligned.

Export programs anchor a logo to a corner, an edge or the centre, at a fixed size or one that
follows a side of the photo. Each such rule is tried, and so is each group of one aspect ratio.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from PIL import Image
from scipy import ndimage

from inpaint_studio.core.arrays import Floats
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.masks.regions import find_components
from inpaint_studio.core.unblending.matting.images import NormalizedImage, compute_edge_directions


@dataclass(frozen=True)
class ConsensusParameters:
    thumbnail_size: int = 600  # pixels, as the square root of the area
    window_size: int = 7  # pixels over which agreement is averaged
    min_score: float = 6  # standard deviations
    min_score_fraction: float = 0.2  # of the highest score
    peak_pixel_count: int = 600  # by which alignments are compared
    border_width: int = 6  # pixels that are ignored, since frames and scan edges agree too
    max_gap: int = 31  # pixels between parts of one overlay
    margin: int = 16  # pixels around the overlay


PARAMETERS = ConsensusParameters()


@dataclass(frozen=True, eq=False)
class Thumbnail:
    shape: tuple[int, int]  # of the photo
    factor: int
    luma: Image.Image

    @classmethod
    def from_image(cls, image: NormalizedImage) -> Thumbnail:
        factor = max(int(image.box.area**0.5 / PARAMETERS.thumbnail_size), 1)
        luma = image.read_reduced(factor) @ image.luma_weights
        return cls(image.box.shape, factor, Image.fromarray(np.uint8(255 * luma.clip(0, 1) + 0.5)))

    def compute_directions(self, step: float) -> Floats:
        """Return the edge directions at `step` pixels of the photo per pixel."""
        size = [max(round(length / step), 1) for length in self.shape[::-1]]
        source_box = (0, 0, self.shape[1] / self.factor, self.shape[0] / self.factor)
        luma = self.luma.resize(size, Image.Resampling.BICUBIC, source_box)
        return compute_edge_directions(np.asarray(luma) / np.float32(255))


def find_consensus(thumbnails: Sequence[Thumbnail], min_count: int) -> dict[int, tuple[float, ...]]:
    """Return the overlay's (top, left, bottom, right) in the photos that agree best, by index."""
    best_score = 0.0
    best_bounds: dict[int, tuple[float, ...]] = {}
    for steps in _list_scalings(thumbnails, min_count):
        fields = {
            index: thumbnails[index].compute_directions(step) for index, step in steps.items()
        }
        shapes = np.array([field.shape[1:] for field in fields.values()])
        common_shape = shapes.min(axis=0)
        anchors = [(0, 0.5, 1) if spread else (0,) for spread in np.ptp(shapes, axis=0)]
        for anchor in product(*anchors):
            origins = np.rint((shapes - common_shape) * anchor).astype(int)
            score, box = _measure_agreement(
                [
                    field[:, *Box(*origin, *(origin + common_shape)).slices]
                    for field, origin in zip(fields.values(), origins, strict=True)
                ]
            )
            if box and score > best_score:
                best_score = score
                best_bounds = {
                    index: _convert_to_bounds(box, step, thumbnails[index], common_shape, anchor)
                    for index, step in steps.items()
                }
    return best_bounds


def _convert_to_bounds(
    box: Box, step: float, thumbnail: Thumbnail, common_shape: Floats, anchor: tuple[float, ...]
) -> tuple[float, ...]:
    origin = np.rint(np.multiply(box[:2], step) - step * common_shape * anchor)
    origin += np.rint(np.multiply(thumbnail.shape, anchor))
    return (*origin, *(origin + np.rint(np.multiply(box.shape, step))))


def _list_scalings(thumbnails: Sequence[Thumbnail], min_count: int) -> Iterator[dict[int, float]]:
    """Yield sets of photos, each photo with the step at which the overlays would be equal."""
    groups = defaultdict[float, list[int]](list)
    for index, thumbnail in enumerate(thumbnails):
        groups[round(thumbnail.shape[0] / thumbnail.shape[1], 2)].append(index)
    subsets = [group for group in groups.values() if min_count <= len(group) < len(thumbnails)]
    seen = []
    for indices, measure in product(
        [*subsets, list(range(len(thumbnails)))],
        (lambda shape: 1, min, max, lambda shape: shape[1], lambda shape: shape[0]),
    ):
        lengths = np.array([measure(thumbnails[index].shape) for index in indices])
        sizes = np.array([np.prod(thumbnails[index].shape) ** 0.5 for index in indices])
        unit = max(np.median(sizes / lengths) / PARAMETERS.thumbnail_size, 1 / np.median(lengths))
        unit = max(unit, (sizes / lengths).max() / (3 * PARAMETERS.thumbnail_size))
        steps = dict(zip(indices, np.round(unit * lengths, 6).tolist(), strict=True))
        if steps not in seen:
            seen.append(steps)
            yield steps


def _measure_agreement(fields: list[Floats]) -> tuple[float, Box | None]:
    """Return the score and the box of the cluster in which `fields` agree most."""
    count = len(fields)
    total = np.sum(fields, axis=0)
    energy = sum(field[0] ** 2 + field[1] ** 2 for field in fields)
    # The mean product of two different photos' directions, which is 0 for independent photos.
    agreement = (total[0] ** 2 + total[1] ** 2 - energy) / (count * (count - 1))
    border = PARAMETERS.border_width
    if min(agreement.shape) <= 4 * border:
        return 0, None
    scores = ndimage.uniform_filter(
        np.pad(agreement[border:-border, border:-border], border), PARAMETERS.window_size
    )
    scores -= np.median(scores)
    noise_std = 1.48 * np.median(abs(scores)) + 1e-3
    mask = scores > max(
        PARAMETERS.min_score * noise_std, PARAMETERS.min_score_fraction * scores.max()
    )
    clusters = find_components(ndimage.maximum_filter(mask, PARAMETERS.max_gap))
    if not clusters:
        return 0, None
    scores *= mask
    cluster = max(clusters, key=lambda x: float(scores[x.box.slices][x.mask].sum()))
    # A fixed number of pixels makes the scores of differently scaled alignments comparable.
    peak_scores = np.sort(scores[cluster.box.slices][cluster.mask])[-PARAMETERS.peak_pixel_count :]
    box = Box.from_mask(cluster.mask & mask[cluster.box.slices])
    box = box and box.translate(*cluster.box[:2]).expand(PARAMETERS.margin, mask.shape)
    return float(peak_scores.sum()) * count**0.5, box
