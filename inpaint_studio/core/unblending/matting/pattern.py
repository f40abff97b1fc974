"""The matte of an overlay that is tiled over one photo, estimated from its own repeats."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from inpaint_studio.core.arrays import Floats
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import Event, EventGenerator, scale_progress
from inpaint_studio.core.resampling import downsample_image
from inpaint_studio.core.unblending.matting.adaptation import adapt_matte
from inpaint_studio.core.unblending.matting.estimation import estimate_matte_steps
from inpaint_studio.core.unblending.matting.images import NormalizedImage
from inpaint_studio.core.unblending.matting.lattice import find_lattice, list_lattice_indices
from inpaint_studio.core.unblending.matting.matte import Matte
from inpaint_studio.core.unblending.matting.pattern_checks import find_rejection_reason


@dataclass(frozen=True)
class PatternParameters:
    search_pixel_count: int = 450_000  # of the reduced photo in which the lattice is sought
    screening_cell_area: int = 40_000  # pixels; a much larger cell is first tried at this size
    cell_margin: int = 12  # pixels
    blocks_per_period: int = 18  # see `adapt_matte`
    sample_count_range: tuple[int, int] = (14, 28)
    sample_pixel_count: int = 4_000_000  # in all samples, if that range allows
    min_sample_coverage: float = 0.15  # of a cell that the photo's border cuts


PARAMETERS = PatternParameters()


@dataclass(frozen=True, eq=False)
class Pattern:
    """`cell`, centred on `origin` plus each integer combination of the rows of `basis`."""

    basis: Floats
    origin: Floats
    cell: Matte

    def fit_matte(self, image: NormalizedImage, box: Box) -> Matte:
        """Return the matte in `box`, adapted to each repeat in `image`."""
        period = abs(np.linalg.det(self.basis)) ** 0.5
        block_size = max(round(period / PARAMETERS.blocks_per_period), 4)
        return adapt_matte(self.render_matte(box), image.read_box(box), block_size)

    def render_matte(self, box: Box) -> Matte:
        offsets = np.mgrid[box.slices].reshape(2, -1).T + 0.5 - self.origin
        offsets -= np.rint(offsets @ np.linalg.inv(self.basis)) @ self.basis
        coordinates = (offsets + np.divide(self.cell.box.shape, 2) - 0.5).T
        is_covered = self.cell.support_mask[*np.rint(coordinates).astype(int)]
        source_planes = [self.cell.opacity, *np.moveaxis(self.cell.premultiplied_ink, 2, 0)]
        planes = np.zeros((len(source_planes), box.area), np.float32)
        for plane, source in zip(planes, source_planes, strict=True):
            plane[is_covered] = ndimage.map_coordinates(source, coordinates[:, is_covered])
        return Matte(box, planes[0].reshape(box.shape), planes[1:].T.reshape(*box.shape, -1))


def estimate_pattern_steps(image: NormalizedImage) -> EventGenerator[Pattern | None]:
    """Return the translucent pattern that is tiled over `image`, or None."""
    basis = _find_basis(image)
    yield Event(0.1)
    if basis is None:
        return None
    cell_area = abs(basis).sum(axis=0).prod()
    stride = int(np.sqrt(cell_area / PARAMETERS.screening_cell_area))
    if stride > 1:  # most large lattices belong to the scene, which a reduced photo shows cheaply
        reduced = NormalizedImage(image.pixels[::stride, ::stride], image.black, image.span)
        if not (yield from scale_progress(_estimate_cell_steps(reduced, basis / stride), 0.1, 0.2)):
            return None
    return (yield from scale_progress(_estimate_cell_steps(image, basis), 0.2, 1))


def _estimate_cell_steps(image: NormalizedImage, basis: Floats) -> EventGenerator[Pattern | None]:
    origin = np.divide(image.box.shape, 2)
    samples = _read_samples(image, basis, origin)
    estimate = yield from estimate_matte_steps(samples)
    if find_rejection_reason(estimate, samples, basis):
        return None
    return Pattern(basis, origin, estimate.matte)


def _find_basis(image: NormalizedImage) -> Floats | None:
    factor = max(round((image.box.area / PARAMETERS.search_pixel_count) ** 0.5), 1)
    # Every other pixel of one channel is enough, and keeps a photo without a pattern cheap.
    stride = 2 if factor >= 4 else 1
    factor = -(-factor // stride)
    pixels = image.pixels[::stride, ::stride, image.pixels.shape[2] // 2, None]
    channel = NormalizedImage(pixels, image.black, image.span)
    basis = find_lattice(downsample_image(channel.read_box(channel.box)[..., 0], factor))
    return None if basis is None else basis * factor * stride


def _read_samples(image: NormalizedImage, basis: Floats, origin: Floats) -> list[Floats]:
    half_size = np.ceil(abs(basis).sum(axis=0) / 2) + PARAMETERS.cell_margin
    indices = list_lattice_indices(basis, -origin - half_size, origin + half_size)
    centres = indices @ basis + origin
    extents = np.minimum(centres + half_size, image.box.shape) - np.maximum(centres - half_size, 0)
    coverages = np.prod(extents / (2 * half_size), axis=1)
    order = np.random.default_rng(0).permutation(len(centres))  # spreads the samples over the photo
    order = order[np.argsort(-coverages[order].round(1), kind="stable")]
    sample_count = np.clip(
        PARAMETERS.sample_pixel_count // (4 * half_size.prod()), *PARAMETERS.sample_count_range
    )
    order = order[coverages[order] > PARAMETERS.min_sample_coverage][: int(sample_count)]
    shape = int(2 * half_size[0]), int(2 * half_size[1])
    return [
        image.read_resampled((*(centre - half_size), *(centre + half_size)), shape)
        for centre in centres[order]
    ]
