"""Baseline inpainters from OpenCV and scikit-image, and the scoring of any inpainter."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from skimage.restoration import inpaint_biharmonic

from benchmarks.damage import Case
from benchmarks.measuring import compute_grain_ratio, compute_psnr, time_call
from inpaint_studio.core.arrays import Mask, Pixels

Inpainter = Callable[[Pixels, Mask], Pixels]


def inpaint_telea(image: Pixels, mask: Mask) -> Pixels:
    return cv2.inpaint(image, np.uint8(mask), 3, cv2.INPAINT_TELEA)


def inpaint_with_biharmonic(image: Pixels, mask: Mask) -> Pixels:
    return np.uint8(inpaint_biharmonic(image, mask, channel_axis=2).clip(0, 1) * 255 + 0.5)


def _inpaint_frequency_selective(algorithm: int, image: Pixels, mask: Mask) -> Pixels:
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    filled = np.zeros_like(bgr)
    cv2.xphoto.inpaint(bgr, np.uint8(~mask) * 255, filled, algorithm)
    return cv2.cvtColor(filled, cv2.COLOR_BGR2RGB)


inpaint_fsr_fast = partial(_inpaint_frequency_selective, cv2.xphoto.INPAINT_FSR_FAST)
inpaint_fsr_best = partial(_inpaint_frequency_selective, cv2.xphoto.INPAINT_FSR_BEST)


class Score(NamedTuple):
    psnr: float  # dB, over the masked pixels
    grain_ratio: float
    seconds: float


def score_inpainter(inpainter: Inpainter, cases: list[Case]) -> Score:
    measurements = []
    for case in cases:
        clean = case.clean
        mask = case.mask
        filled, seconds = time_call(inpainter, clean * ~mask[..., None], mask)
        measurements.append(
            (
                compute_psnr(clean[mask], filled[mask]),
                compute_grain_ratio(clean, filled, mask),
                seconds,
            )
        )
    psnrs, grain_ratios, durations = np.transpose(measurements)
    return Score(psnrs.mean(), np.exp(np.log(grain_ratios).mean()), durations.mean())
