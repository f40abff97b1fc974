"""A logo's pixels, and their rendering at a position, size and opacity."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image

from inpaint_studio.core.arrays import Floats
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.unblending.matting.images import (
    LANCZOS_RADIUS,
    LUMA_WEIGHTS,
    NormalizedImage,
    compute_divergence,
    compute_gradients,
    decode_srgb,
)
from inpaint_studio.core.unblending.matting.matte import Matte

MAX_OVERSAMPLING = 3  # a larger logo is first reduced by block means


@dataclass(frozen=True)
class Placement:
    """How a logo was drawn on a photo. Lengths are in pixels, and are those of its whole file."""

    top: float
    left: float
    height: float
    width: float
    opacity: float = 1  # a factor on the logo's own
    blur: float = 0  # the weight of an added Laplacian; a negative one sharpens
    resampling: Image.Resampling = Image.Resampling.BICUBIC
    is_linear: bool = False

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        return self.top, self.left, self.top + self.height, self.left + self.width

    def scale(self, factor: float) -> Placement:
        """Return the placement in the photo resized by `factor`."""
        return replace(
            self,
            top=self.top * factor,
            left=self.left * factor,
            height=self.height * factor,
            width=self.width * factor,
        )

    def snap_to_pixels(self) -> Placement:
        top, left, bottom, right = map(round, self.bounds)
        return replace(self, top=top, left=left, height=bottom - top, width=right - left, blur=0)


@dataclass(frozen=True, eq=False)
class Logo:
    """Float32 planes from 0 to 1: the opacity, then each channel of the premultiplied ink."""

    planes: Floats

    @classmethod
    def from_ink(cls, opacity: Floats, ink: Floats) -> Logo:
        return cls(np.stack([opacity, *(opacity * np.moveaxis(ink, 2, 0))], dtype=np.float32))

    @property
    def shape(self) -> tuple[int, int]:
        return self.planes.shape[1], self.planes.shape[2]

    @cached_property
    def content_box(self) -> Box:
        return Box.from_mask(self.planes[0] > 0.02 * self.planes[0].max()) or Box(0, 0, *self.shape)

    def project_colours(self, weights: Floats) -> Logo:
        """Return a logo with one channel, the sum of the channels times `weights`."""
        return Logo(np.stack([self.planes[0], np.tensordot(weights, self.planes[1:], 1)]))

    def match_channels(self, image: NormalizedImage) -> Logo:
        """Return this RGB logo as `image` would show it: in grey, if it has one channel."""
        return self if image.pixels.shape[2] == 3 else self.project_colours(LUMA_WEIGHTS)

    def get_content_box(self, placement: Placement) -> Box:
        """Return the box of the photo, unclipped, that has the logo's visible pixels."""
        scales = np.divide((placement.height, placement.width), self.shape)
        return Box.from_points(np.reshape(self.content_box, (2, 2)) * scales + placement.bounds[:2])

    def render_planes(self, placement: Placement, box: Box) -> Floats:
        """Return the planes as `placement` puts them in `box` of the photo."""
        sizes = np.array([placement.height, placement.width])
        origin = np.array(placement.bounds[:2])
        if not np.any(np.mod(placement.bounds, 1)):
            # An editor resizes the file to whole pixels, so nothing spills over its edges.
            target = Box(*map(int, placement.bounds))
            images = self._get_images(1, 0)
            source_box = (0, 0, *images[0].size)
        else:
            target = Box.from_points(np.reshape(placement.bounds, (2, 2)))
            target = Box(*np.add(target, np.multiply(LANCZOS_RADIUS, (-1, -1, 1, 1))).tolist())
            steps = self.shape / sizes
            factor = 1 << int(np.log2(max(steps.min() / MAX_OVERSAMPLING, 1)))
            padding = 16 * int(np.ceil((LANCZOS_RADIUS + 2) * steps.max() / factor / 16))
            images = self._get_images(factor, padding)
            corners = (np.reshape(target, (2, 2)) - origin) * steps / factor + padding
            source_box = tuple(corners[:, ::-1].ravel())
        planes = np.zeros((len(images), *box.shape), np.float32)
        overlap = target.intersection(box)
        for plane, image in zip(planes, images, strict=True) if overlap.area else ():
            resized = _resize_plane(image, target.shape, placement.resampling, source_box)
            plane[overlap.relative_to(box).slices] = resized[overlap.relative_to(target).slices]
        np.clip(planes[0], 0, 1, out=planes[0])
        np.clip(planes[1:], -planes[0] * self._has_negative_ink, planes[0], out=planes[1:])
        if placement.is_linear:
            planes[1:] = planes[0] * decode_srgb(planes[1:] / np.maximum(planes[0], 1e-6))
        if placement.blur:
            planes += np.float32(placement.blur) * _compute_laplacian(planes)
        planes *= placement.opacity
        return planes

    def render_matte(self, placement: Placement, box: Box) -> Matte:
        planes = self.render_planes(placement, box)
        return Matte(box, planes[0], np.moveaxis(planes[1:], 0, 2), placement.is_linear)

    @cached_property
    def _has_negative_ink(self) -> bool:
        return bool(self.planes.min() < 0)

    @cached_property
    def _image_cache(self) -> dict[tuple[int, int], list[Image.Image]]:
        return {}

    def _get_images(self, factor: int, padding: int) -> list[Image.Image]:
        """Return the planes, reduced by `factor` and then padded with transparency."""
        if (factor, padding) not in self._image_cache:
            self._image_cache[factor, padding] = [
                Image.fromarray(np.pad(plane, padding * factor)).reduce(factor)
                for plane in self.planes
            ]
        return self._image_cache[factor, padding]


def _resize_plane(
    image: Image.Image,
    shape: tuple[int, int],
    resampling: Image.Resampling,
    source_box: tuple[float, ...],
) -> Floats:
    """Resize the width and then the height. Overshoot is clipped between, as it is in 8 bits."""
    left, top, right, bottom = source_box
    if source_box != (0, 0, *image.size):  # a fit between pixels is approximate anyway
        return np.asarray(image.resize(shape[::-1], resampling, (left, top, right, bottom)))
    source = np.asarray(image)
    narrowed = image.resize((shape[1], image.height), resampling)
    narrowed = Image.fromarray(np.asarray(narrowed).clip(source.min(), source.max()))
    return np.asarray(narrowed.resize(shape[::-1], resampling))


def _compute_laplacian(planes: Floats) -> Floats:
    return np.stack([compute_divergence(compute_gradients(plane)) for plane in planes])
