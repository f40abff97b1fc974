"""Rotating a part of a photo so that its tilted text is level, and rotating detections back."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from inpaint_studio.core.arrays import Floats, Indices, Mask, Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.masks.regions import Detection, MaskRegion
from inpaint_studio.core.resampling import downsample_image


@dataclass(frozen=True, eq=False)
class RectifiedView:
    """The pixel at (row, column) `p` of the view is at `origin + axes @ p` in the photo."""

    axes: Floats
    origin: Floats
    shape: tuple[int, ...]
    factor: int  # pixels of the photo per pixel of the view

    @classmethod
    def from_points(
        cls, points: Indices, angle: float, margins: Floats, factor: int, shape: tuple[int, ...]
    ) -> RectifiedView:
        """The view in which a line at `angle` radians is level, with `margins` around `points`.

        `margins` are across and along the line. The view does not exceed the bounding box of a
        photo of `shape`.
        """
        rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        corners = np.array([(row, column) for row in (0, shape[0]) for column in (0, shape[1])])
        low = np.maximum(
            (points @ rotation).min(axis=0) - margins, (corners @ rotation).min(axis=0)
        )
        high = np.minimum(
            (points @ rotation).max(axis=0) + margins, (corners @ rotation).max(axis=0)
        )
        view_shape = tuple(np.ceil((high - low) / factor).astype(int).tolist())
        return cls(rotation * factor, rotation @ low, view_shape, factor)

    def render(self, rgb: Pixels) -> Pixels:
        """Resample the photo. Beyond its border, it is mirrored."""
        source = downsample_image(rgb, self.factor)
        offset = (self.origin + 0.5) / self.factor - 0.5
        planes = [
            ndimage.affine_transform(
                plane, self.axes / self.factor, offset, self.shape, order=1, mode="reflect"
            )
            for plane in np.moveaxis(source, 2, 0)
        ]
        return np.dstack(planes)

    def find_mirrored_cells(
        self, grid_shape: tuple[int, ...], cell_side: int, shape: tuple[int, ...]
    ) -> Mask:
        """Return the cells, of `cell_side` pixels, that lie outside a photo of `shape`."""
        centres = (np.moveaxis(np.indices(grid_shape), 0, 2) + 0.5) * cell_side
        points = self.origin + centres @ self.axes.T
        return np.asarray(((points < 0) | (points > shape[:2])).any(axis=2))

    def map_detection(self, detection: Detection, shape: tuple[int, ...]) -> Detection | None:
        """Return a detection of the view in the coordinates of the photo, if it lies inside."""
        region = self._map_region(detection.lettering or detection.region, shape)
        if region is None:
            return None
        footprint = detection.footprint and self._map_region(detection.footprint, shape)
        return replace(detection, region=region, footprint=footprint, lettering=region)

    def _map_region(self, region: MaskRegion, shape: tuple[int, ...]) -> MaskRegion | None:
        top, left, bottom, right = region.box
        corners = np.array([(row, column) for row in (top, bottom) for column in (left, right)])
        box = Box.from_points(self.origin + corners @ self.axes.T).expand(1, shape)
        if not box.area:
            return None
        inverse = np.linalg.inv(self.axes)
        offset = inverse @ (box[:2] - self.origin) - (top, left)
        coverage = ndimage.affine_transform(
            np.float32(region.mask), inverse, offset, box.shape, order=1, mode="grid-constant"
        )
        return MaskRegion.from_mask(coverage > 0.4, box.top, box.left)
