"""Running the ONNX networks that training/ exports, tile by tile, on images of any size."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from inpaint_studio.core.arrays import Floats, Mask, Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import Event, EventGenerator
from inpaint_studio.core.parallel import THREAD_COUNT, parallel_map
from inpaint_studio.resources import RESOURCE_DIRECTORY

ALIGNMENT = 16  # pixels; the stride of the U-Nets, and the size of a JPEG's largest block
BACKGROUND_LOGIT = -20  # for pixels that a network was not run on


@cache
def load_session(name: str) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # otherwise the import starts usage reporting
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # tiles are distributed over our own thread pool
    options.enable_mem_pattern = False  # it would keep a plan for every tile size
    options.enable_cpu_mem_arena = False  # it would grow with them, and never shrink
    options.log_severity_level = 3
    model = (RESOURCE_DIRECTORY / f"{name}.onnx").read_bytes()
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def run_network(name: str, **inputs: Floats) -> Floats:
    """Run a network on (C, H, W) inputs, and return its (C, H, W) output."""
    batch = {key: np.ascontiguousarray(planes[None], np.float32) for key, planes in inputs.items()}
    (output,) = load_session(name).run(None, batch)
    return np.asarray(output[0])


def convert_to_planes(pixels: Pixels, multiple: int = ALIGNMENT) -> Floats:
    """Convert (H, W, C) to (C, H, W), with H and W padded. uint8 is scaled to 0 to 1."""
    planes = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    planes = np.pad(planes, [(0, 0), *((0, -n % multiple) for n in planes.shape[1:])], "symmetric")
    scale = np.float32(1 / 255 if planes.dtype == np.uint8 else 1)
    return np.asarray(np.multiply(planes, scale, order="C"))


def list_tiles(shape: tuple[int, ...], max_side: int, required_mask: Mask | None) -> list[Box]:
    """Split an image into aligned boxes, each cropped to its part of `required_mask`."""
    bounds = Box(0, 0, *shape[:2]) if required_mask is None else Box.from_mask(required_mask)
    if bounds is None:
        return []
    bounds = bounds.downscale(ALIGNMENT).scale(ALIGNMENT)
    counts = [-(-length // max_side) for length in bounds.shape]
    if counts == [1, 1] and max(bounds.shape) > max_side / 2:  # two threads halve the wait
        counts[bounds.shape[1] > bounds.shape[0]] = 2
    height, width = (
        -(-length // (count * ALIGNMENT)) * ALIGNMENT
        for length, count in zip(bounds.shape, counts, strict=True)
    )
    tiles = []
    for top, left in product(
        range(bounds.top, bounds.bottom, height), range(bounds.left, bounds.right, width)
    ):
        tile = Box(top, left, top + height, left + width)
        if required_mask is None:
            tiles.append(tile.expand(0, shape))
        elif required := Box.from_mask(required_mask[tile.slices]):
            aligned = required.translate(top, left).downscale(ALIGNMENT).scale(ALIGNMENT)
            tiles.append(aligned.expand(0, shape))
    return tiles


def map_tiles_steps(
    process_tile: Callable[[Box], object], tiles: Sequence[Box]
) -> EventGenerator[None]:
    """Call `process_tile` on all cores, with a progress event after each round."""
    for start in range(0, len(tiles), THREAD_COUNT):
        stop = min(start + THREAD_COUNT, len(tiles))
        parallel_map(process_tile, tiles[start:stop])
        yield Event(stop / len(tiles))
