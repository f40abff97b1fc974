"""The overlay detector and the segmenter, which are trained together."""

from itertools import pairwise

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from training import layers
from training.cropping import crop_windows
from training.layers import GatedBlock, MergeBlock, ResidualBlock, make_convolution
from training.overlays.examples import CELL_SIZE, LOG_SIZE_LEVELS, MAX_PIXEL_WEIGHT

ENCODER_NAME = "mobilenetv4_conv_small.e2400_r224_in1k"
CONTEXT_WIDTH = 32
REFERENCE_LOG_SIZE = 5  # the size output is log2(type size in pixels) minus this


class SceneEncoder(nn.Module):
    """ImageNet features at strides of 16 and 32, which tell a sign or a railing from an overlay."""

    def __init__(self, is_pretrained: bool) -> None:
        super().__init__()
        source = timm.create_model(ENCODER_NAME, pretrained=is_pretrained)
        self.early = nn.Sequential(source.conv_stem, source.bn1, *source.blocks[:3])
        self.late = source.blocks[3]

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        stride16 = self.early((image - 0.45) / 0.225)
        return stride16, self.late(stride16)


class Detector(nn.Module):
    """For each 8x8 cell: an overlay's logit, its log type size, a panel's logit, and context."""

    def __init__(self, is_pretrained: bool) -> None:
        super().__init__()
        self.encoder = SceneEncoder(is_pretrained)
        self.body = nn.ModuleDict(
            {
                "fine": nn.Sequential(
                    make_convolution(7, 32, 2, kernel_size=4),
                    make_convolution(32, 48, 2),
                    ResidualBlock(48),
                    make_convolution(48, 64, 2),
                    ResidualBlock(64),
                ),
                "downsample": make_convolution(64, 96, 2),
                "coarse": nn.Sequential(
                    *(ResidualBlock(96, dilation) for dilation in (1, 2, 3, 1)), GatedBlock(96)
                ),
                "merge": MergeBlock(96, 64),
                "output": GatedBlock(64),
                "scene32": nn.Sequential(make_convolution(128, 96), GatedBlock(96)),
                "scene16": MergeBlock(96, 96),
                "scene_projection": nn.Conv2d(96, 96, 1),
            }
        )
        self.head = nn.Conv2d(64, 3 + CONTEXT_WIDTH, 1)

    def forward(self, image: Tensor) -> Tensor:
        features = layers.concatenate_channels([image - 0.5, layers.compute_ink_features(image)])
        body = self.body
        with layers.autocast(image):
            stride16, stride32 = self.encoder(image)
            scene = body.scene_projection(body.scene16(body.scene32(stride32), stride16))
            fine = body.fine(features)
            features = body.output(body.merge(body.coarse(body.downsample(fine) + scene), fine))
        return self.head(features.float())


class Segmenter(nn.Module):
    """For each pixel: the logits of the overlay's mask and of its footprint, halo included."""

    def __init__(self) -> None:
        super().__init__()
        widths = (16, 32, 48, 64)
        encoders = [nn.Sequential(make_convolution(10, 16), ResidualBlock(16))]
        encoders += [
            nn.Sequential(make_convolution(fine, coarse, 2), ResidualBlock(coarse))
            for fine, coarse in pairwise(widths)
        ]
        encoders[1].append(GatedBlock(32))
        encoders[2].append(GatedBlock(48))
        self.body = nn.ModuleDict(
            {
                "encoders": nn.ModuleList(encoders),
                "bottleneck": nn.Sequential(
                    ResidualBlock(64, 2), ResidualBlock(64, 4), GatedBlock(64)
                ),
                "merges": nn.ModuleList(MergeBlock(*pair) for pair in pairwise(widths[::-1])),
                "context": nn.Conv2d(CONTEXT_WIDTH, 64, 1),
            }
        )
        self.head = nn.Conv2d(16, 2, 1)

    def forward(self, image: Tensor, cells: Tensor) -> Tensor:
        """`cells` is the detector's output for `image`."""
        features = layers.concatenate_channels(
            [image - 0.5, 4 * layers.compute_high_pass(image), layers.compute_ink_features(image)]
        )
        with layers.autocast(image):
            skips = []
            for encoder in self.body.encoders:
                features = encoder(features)
                skips.append(features)
            features = self.body.bottleneck(skips.pop() + self.body.context(cells[:, 3:]))
            for merge in self.body.merges:
                features = merge(features, skips.pop())
            return self.head(features).float()


class DetectionModel(nn.Module):
    """The segmenter learns from a window of `window_side` pixels in each example."""

    def __init__(self, window_side: int = 0, is_pretrained: bool = False) -> None:
        super().__init__()
        self._window_side = window_side
        self.detector = Detector(is_pretrained)
        self.segmenter = Segmenter()

    def forward(self, pixels: Tensor, cell_labels: Tensor, window_origins: Tensor) -> Tensor:
        """The losses of the region, size, panel, mask and footprint, for a batch."""
        region, region_weight, encoded_size, panel = cell_labels.float().split(1, 1)
        cells = self.detector(pixels[:, :3] / 255)
        window = crop_windows(pixels, CELL_SIZE * window_origins, self._window_side) / 255
        window_cells = crop_windows(cells, window_origins, self._window_side // CELL_SIZE)
        image, mask, footprint, pixel_weight = window.split([3, 1, 1, 1], 1)
        mask_logits, footprint_logits = self.segmenter(image, window_cells).split(1, 1)
        size_target = encoded_size / LOG_SIZE_LEVELS - REFERENCE_LOG_SIZE
        size_error = functional.smooth_l1_loss(cells[:, 1:2], size_target, reduction="none")
        # A panel or a tiled watermark must not outweigh the small overlays of other examples.
        area_weight = (0.05 / (mask.mean((1, 2, 3), keepdim=True) + 0.03)).sqrt()
        weight = MAX_PIXEL_WEIGHT * pixel_weight * area_weight
        cross_entropy = functional.binary_cross_entropy_with_logits
        losses = (
            cross_entropy(cells[:, :1], region / 255, region_weight / 255),
            0.15 * (size_error * (encoded_size > 0)).mean(),
            cross_entropy(cells[:, 2:3], panel / 255),
            cross_entropy(mask_logits, mask, weight),
            0.3 * cross_entropy(footprint_logits, footprint, (weight > 0) * area_weight),
        )
        return torch.stack(losses)
