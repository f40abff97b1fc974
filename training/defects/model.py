"""The defect segmenter."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from training import layers
from training.layers import MergeBlock, ResidualBlock, make_convolution


class SegmenterBase(nn.Module):
    """The U-Net that the defect segmenter and the crack segmenter share."""

    def __init__(self, input_width: int, output_width: int) -> None:
        super().__init__()
        widths = (16, 32, 48, 64)
        encoders = [nn.Sequential(make_convolution(input_width, 16), ResidualBlock(16))]
        encoders += [
            nn.Sequential(make_convolution(fine, coarse, 2), ResidualBlock(coarse))
            for fine, coarse in pairwise(widths)
        ]
        encoders[-1].extend([ResidualBlock(64, 2), ResidualBlock(64, 4)])
        merges = [MergeBlock(*pair) for pair in pairwise(widths[::-1])]
        self.body = nn.ModuleDict(
            {"encoders": nn.ModuleList(encoders), "merges": nn.ModuleList(merges)}
        )
        self.head = nn.Conv2d(16, output_width, 1)

    def compute_logits(self, features: Tensor) -> Tensor:
        with layers.autocast(features):
            skips = []
            for encoder in self.body.encoders:
                features = encoder(features)
                skips.append(features)
            for merge, skip in zip(self.body.merges, skips[-2::-1], strict=True):
                features = merge(features, skip)
            return self.head(features).float()


class DefectSegmenter(SegmenterBase):
    """For each pixel, the logits of a defect, of its core, and of its being soft or translucent.

    `conditioning` is `DefectStyle.to_conditioning()` as (N, 6, 1, 1), or zeros in the first pass.
    """

    def __init__(self) -> None:
        super().__init__(input_width=16, output_width=4)

    def forward(self, image: Tensor, conditioning: Tensor) -> Tensor:
        offset = image - conditioning[:, :3]
        distance = offset.abs().sum(1, keepdim=True)
        similarities = [width / (width + distance) for width in (0.01, 0.08, 0.5)]
        colour_features = torch.cat([offset / (0.15 + offset.abs()), *similarities], 1)
        planes = [
            functional.pad(image, (0, 0, 0, 0, 0, 1)) - 0.5,
            4 * layers.compute_high_pass(image),
            conditioning[:, 5:].abs() * colour_features,
            conditioning[:, 3:] + 0 * distance,
        ]
        return self.compute_logits(layers.concatenate_channels(planes))


class DefectModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = DefectSegmenter()

    def forward(
        self, image: Tensor, conditioning: Tensor, targets: Tensor, weights: Tensor
    ) -> Tensor:
        """The weighted cross-entropy of each output."""
        logits = self.network(image.float(), conditioning.float())
        losses = functional.binary_cross_entropy_with_logits(
            logits, targets.float(), weights.float(), reduction="none"
        )
        return losses.mean((0, 2, 3))
