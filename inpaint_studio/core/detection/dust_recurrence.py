"""Confirming sensor dust by its recurrence at one sensor position in several photos."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy
from PIL import Image
from scipy import ndimage
from scipy.special import gammainc

from inpaint_studio.core.arrays import Floats, Mask, Pixels
from inpaint_studio.core.detection.sensor_dust import Spot


@dataclass(frozen=True)
class RecurrenceParameters:
    max_aspect_error: float = 0.01  # relative; a photo of another shape was cropped
    position_tolerance: float = 0.002  # of the longer side; the aperture shifts a shadow slightly
    max_radius_ratio: float = 3  # the aperture also scales it
    max_chance_probability: float = 0.01  # of as many matches between unrelated photos
    signature_size: int = 128  # pixels
    max_signature_agreement: float = 0.8  # two photos with more show the same scene
    match_logit: float = 2.5  # for each photo with an uncertain spot at the same position
    confident_match_logit: float = 4
    max_added_logit: float = 6


PARAMETERS = RecurrenceParameters()


@dataclass(frozen=True, eq=False)
class SpotMap:
    """The candidates of one photo, and a signature that identifies its scene."""

    spots: list[Spot]
    shape: tuple[int, int]
    signature: Mask  # the signs of a square thumbnail's fine detail

    @classmethod
    def from_image(cls, rgb: Pixels, spots: list[Spot]) -> SpotMap:
        size = (PARAMETERS.signature_size,) * 2
        green = Image.fromarray(rgb[..., 1]).convert("F")
        thumbnail = np.asarray(green.resize(size, Image.Resampling.BOX))
        signature = thumbnail > ndimage.uniform_filter(thumbnail, 3)
        return cls(spots, (rgb.shape[0], rgb.shape[1]), signature)

    def rotate_quarter_turn(self) -> SpotMap:
        """Return the map of the photo rotated anticlockwise, as by `np.rot90`."""
        height, width = self.shape
        spots = [replace(spot, row=width - spot.column, column=spot.row) for spot in self.spots]
        return SpotMap(spots, (width, height), np.rot90(self.signature))

    def compute_relative_geometry(self) -> Floats:
        """Return each spot's row, column and radius, as fractions of the longer side."""
        rows = [(spot.row, spot.column, spot.radius) for spot in self.spots]
        return np.asarray(np.reshape(rows, (-1, 3)) / max(self.shape))


def confirm_spots(spot_map: SpotMap, references: Sequence[SpotMap]) -> list[Spot]:
    """Return the spots of `spot_map`, with a higher logit where `references` have them too.

    Each reference is tried in all four orientations, since an editor may have rotated its pixels.
    """
    added_logits = np.zeros(len(spot_map.spots))
    for reference in references:
        candidates = []
        for _ in range(4):
            candidates.append(_compute_match_logits(spot_map, reference))
            reference = reference.rotate_quarter_turn()
        added_logits += max(candidates, key=np.count_nonzero)
    return [
        replace(spot, logit=spot.logit + min(float(added), PARAMETERS.max_added_logit))
        for spot, added in zip(spot_map.spots, added_logits, strict=True)
    ]


def _compute_match_logits(spot_map: SpotMap, reference: SpotMap) -> Floats:
    """Return the evidence that `reference`, in its present orientation, gives for each spot."""
    no_evidence = np.zeros(len(spot_map.spots))
    aspect, reference_aspect = (np.divide(*item.shape) for item in (spot_map, reference))
    # In two photos of one scene, such as from a tripod, the scene's own spots recur too.
    agreement = np.mean(spot_map.signature == reference.signature)
    if (
        not (spot_map.spots and reference.spots)
        or abs(aspect / reference_aspect - 1) > PARAMETERS.max_aspect_error
        or agreement > PARAMETERS.max_signature_agreement
    ):
        return no_evidence
    own, other = (item.compute_relative_geometry() for item in (spot_map, reference))
    distances, indices = scipy.spatial.KDTree(other[:, :2]).query(own[:, :2])
    tolerances = np.maximum(own[:, 2] / 2, PARAMETERS.position_tolerance)
    is_match = distances < tolerances
    is_match &= abs(np.log(own[:, 2] / other[indices, 2])) < np.log(PARAMETERS.max_radius_ratio)
    chance_count = len(other) * np.pi * (tolerances**2).sum() * max(aspect, 1 / aspect)
    # This is the Poisson probability of at least as many matches.
    if gammainc(is_match.sum(), chance_count) > PARAMETERS.max_chance_probability:
        return no_evidence
    is_confident = np.array([spot.logit > 0 for spot in reference.spots])[indices]
    logits = np.where(is_confident, PARAMETERS.confident_match_logit, PARAMETERS.match_logit)
    return np.asarray(logits * is_match)
