"""Building blocks of the networks. Widths are multiples of 16, as onnxruntime prefers."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


def autocast(reference: Tensor) -> torch.autocast:
    """bfloat16 on a GPU. Input features and output heads stay outside it, for their precision."""
    return torch.autocast("cuda", torch.bfloat16, enabled=reference.is_cuda)


def concatenate_channels(tensors: Sequence[Tensor]) -> Tensor:
    return torch.cat(list(tensors), 1).contiguous(memory_format=torch.channels_last)


def upsample(features: Tensor, factor: float = 2) -> Tensor:
    return functional.interpolate(features, scale_factor=float(factor))


def compress_range(values: Tensor, half_saturation: float) -> Tensor:
    """Maps to (-2, 2), with the most resolution for values below `half_saturation`."""
    return 2 * values / (half_saturation + values.abs())


def compute_laplacian(image: Tensor) -> Tensor:
    padded = functional.pad(image, (1, 1, 1, 1), "replicate")
    vertical = padded[..., 2:, 1:-1] + padded[..., :-2, 1:-1]
    return image - (vertical + padded[..., 1:-1, 2:] + padded[..., 1:-1, :-2]) / 4


def compute_high_pass(image: Tensor) -> Tensor:
    """RGB less its 3x3 mean, as a convolution: onnxruntime pools three planes five times slower."""
    padded = functional.pad(image, (1, 1, 1, 1), "replicate")
    return image - functional.conv2d(padded, image.new_full((3, 1, 3, 3), 1 / 9), groups=3)


def compute_ink_features(image: Tensor) -> Tensor:
    """Four planes in which overlays stand out.

    Translucent white or black ink adds a constant to the log distance from that colour, whatever
    lies under it. Opaque ink has no gradient at all.
    """
    distances = (distance.split(1, 1) for distance in (1.03 - image, 0.03 + image))
    log_distances = [(red * green * blue).log() / 3 + 1 for red, green, blue in distances]
    padded = functional.pad(image.sum(1, keepdim=True), (0, 1, 0, 1), "replicate")
    centre = padded[..., :-1, :-1]
    gradient = (padded[..., 1:, :-1] - centre).abs() + (padded[..., :-1, 1:] - centre).abs()
    flatness = [width / (width + gradient) - 0.5 for width in (0.01, 0.15)]
    return torch.cat([*log_distances, *flatness], 1)


def make_convolution(
    input_width: int, output_width: int, stride: int = 1, dilation: int = 1, kernel_size: int = 3
) -> nn.Sequential:
    """Convolution, batch normalization and ReLU."""
    options = {"stride": stride, "padding": dilation, "dilation": dilation, "bias": False}
    convolution = nn.Conv2d(input_width, output_width, kernel_size, **options)
    return nn.Sequential(convolution, nn.BatchNorm2d(output_width), nn.ReLU(inplace=True))


class ResidualBlock(nn.Module):
    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.branch = make_convolution(width, width, dilation=dilation)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.branch(features)


class MergeBlock(nn.Module):
    """Adds coarse features to those of twice the size."""

    def __init__(self, coarse_width: int, fine_width: int) -> None:
        super().__init__()
        self.projection = nn.Conv2d(coarse_width, fine_width, 1, bias=False)
        self.smoothing = make_convolution(fine_width, fine_width)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return self.smoothing(fine + upsample(self.projection(coarse)))


class GatedBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.gate = nn.Conv2d(width, width, 1)
        self.second = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.second.weight.data *= 0.05  # starts close to the identity

    def forward(self, features: Tensor) -> Tensor:
        hidden = functional.leaky_relu(self.first(features), 0.1) * self.gate(features).sigmoid()
        return features + self.second(hidden)


def make_stage(width: int, block_count: int) -> nn.Sequential:
    return nn.Sequential(*(GatedBlock(width) for _ in range(block_count)))


class UNet(nn.Module):
    """Each level halves the size. The last width and encoder depth are the bottleneck's."""

    def __init__(
        self, widths: Sequence[int], encoder_depths: Sequence[int], decoder_depths: Sequence[int]
    ) -> None:
        super().__init__()
        steps = list(pairwise(widths))
        self.encoders = nn.ModuleList(
            map(make_stage, widths[:-1], encoder_depths[:-1], strict=True)
        )
        self.decoders = nn.ModuleList(map(make_stage, widths[:-1], decoder_depths, strict=True))
        self.bottleneck = make_stage(widths[-1], encoder_depths[-1])
        self.downsamplers = nn.ModuleList(nn.Conv2d(fine, coarse, 2, 2) for fine, coarse in steps)
        self.upsamplers = nn.ModuleList(
            nn.ConvTranspose2d(coarse, fine, 2, 2, bias=False) for fine, coarse in steps
        )

    def forward(self, features: Tensor) -> Tensor:
        skips = []
        for encoder, downsampler in zip(self.encoders, self.downsamplers, strict=True):
            skips.append(encoder(features))
            features = downsampler(skips[-1])
        features = self.bottleneck(features)
        for level in reversed(range(len(skips))):
            features = self.decoders[level](self.upsamplers[level](features) + skips[level])
        return features
