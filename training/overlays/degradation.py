"""What a picture goes through after its overlay is added: resizing, sharpening and coding."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from PIL import Image

from inpaint_studio.core.arrays import Floats, Pixels
from training.sampling import Sampler, blur_image, convert_to_bytes, sharpen_image

LOSSLESS_PROBABILITY = 0.26
Operation = Callable[[Pixels], Pixels]


@dataclass(frozen=True)
class Degradation:
    """Maps 8-bit RGB of `input_side` pixels to the example's side, alike for every image."""

    input_side: int
    operations: list[Operation]
    halo_radius: int  # pixels by which the operations visibly spread an overlay

    def apply(self, image: Floats) -> Pixels:
        pixels = convert_to_bytes(image)
        for operation in self.operations:
            pixels = operation(pixels)
        return pixels


def recode_image(pixels: Pixels, shift: tuple[int, int], **options: object) -> Pixels:
    """Encode and decode, with the block grid moved by `shift` as if cropped afterwards."""
    buffer = io.BytesIO()
    padded = cv2.copyMakeBorder(pixels, shift[0], 0, shift[1], 0, cv2.BORDER_REFLECT)
    Image.fromarray(padded).save(buffer, **options)
    return np.ascontiguousarray(np.asarray(Image.open(buffer))[shift[0] :, shift[1] :])


def resize_image(pixels: Pixels, side: int, method: Image.Resampling) -> Pixels:
    return np.asarray(Image.fromarray(pixels).resize((side, side), method))


def blur_chroma(pixels: Pixels, sigma: float) -> Pixels:
    luma, *chroma = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb))
    planes = [luma, *(blur_image(plane, sigma) for plane in chroma)]
    return cv2.cvtColor(cv2.merge(planes), cv2.COLOR_YCrCb2RGB)


def convert_to_grey(pixels: Pixels) -> Pixels:
    return cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def add_noise(pixels: Pixels, noise: Floats) -> Pixels:
    return cv2.add(pixels, noise, dtype=cv2.CV_8U)


def sample_codec(random: Sampler) -> Operation:
    shift = (random.randrange(16), random.randrange(16))
    if random.bernoulli(0.2):  # WebP is a VP8 key frame, with a video codec's deblocking
        quality = random.randint(35, 95)
        return partial(recode_image, shift=shift, format="WEBP", quality=quality, method=0)
    quality = random.randint(72, 97) if random.bernoulli(0.82) else random.randint(35, 75)
    subsampling = random.choice(["4:2:0"] * 4 + ["4:2:2", "4:4:4"])
    return partial(
        recode_image, shift=shift, format="JPEG", quality=quality, subsampling=subsampling
    )


def sample_degradation(side: int, random: Sampler) -> Degradation:
    operations: list[Operation] = [convert_to_grey] * random.bernoulli(0.06)
    if random.bernoulli(LOSSLESS_PROBABILITY):
        return Degradation(side, operations, 0)
    input_side = side
    halo_radius = 2
    if random.bernoulli(0.5):
        is_enlarged = random.bernoulli(0.3)
        factor = random.uniform(0.5, 1) if is_enlarged else random.uniform(1.02, 1.5)
        input_side = round(side * factor)
        halo_radius = 3
        if random.bernoulli(0.75):
            operations.append(sample_codec(random))
        methods = Image.Resampling
        method = random.choice([methods.LANCZOS] * 2 + [methods.BICUBIC, methods.BILINEAR])
        operations.append(partial(resize_image, side=side, method=method))
    elif random.bernoulli(0.15):
        operations.append(sample_codec(random))
    if random.bernoulli(0.1):
        operations.append(partial(blur_chroma, sigma=random.uniform(0.7, 2.2)))
    if random.bernoulli(0.07):
        operations.append(partial(blur_image, sigma=random.uniform(0.5, 1.2)))
    if random.bernoulli(0.08):  # the grain of a print or a scan
        noise = random.sample_noise((side, side, 1)) + 0.5 * random.sample_noise((side, side, 3))
        noise = blur_image(noise, random.uniform(0.3, 1)) * random.uniform(1, 9)
        operations.append(partial(add_noise, noise=noise))
    if random.bernoulli(0.17):
        amount, sigma = random.uniform(0.2, 1.2), random.uniform(0.6, 1.6)
        operations.append(partial(sharpen_image, amount=amount, sigma=sigma))
    if random.bernoulli(0.92):
        operations.append(sample_codec(random))
    return Degradation(input_side, operations, halo_radius)
