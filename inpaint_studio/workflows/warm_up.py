"""A small repair that compiles the kernels and loads the networks ahead of their first use."""

import numpy as np

from inpaint_studio.core.events import Event, EventGenerator
from inpaint_studio.core.inference import load_session
from inpaint_studio.workflows.arrays import inpaint_steps

NETWORK_NAMES = ("overlay_detector", "overlay_segmenter", "fusion", "defect_segmenter")


def warm_up_steps() -> EventGenerator[None]:
    image = np.random.default_rng(0).integers(256, size=(96, 96, 3), dtype=np.uint8)
    mask = np.zeros((96, 96), bool)
    mask[40:56, 40:56] = True
    yield from inpaint_steps(image, mask)
    for name in NETWORK_NAMES:
        load_session(name)
        yield Event(1)
