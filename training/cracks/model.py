"""The crack segmenter."""

from torch import Tensor, nn
from torch.nn import functional

from training import layers
from training.defects.model import SegmenterBase

CONTRAST_WINDOW_SIZE = 7  # pixels
CONTRAST_HALF_SATURATION = 0.05  # of the range from black to white


def compute_local_contrast(image: Tensor) -> Tensor:
    """Mean of RGB less its local mean, compressed so that a faint scratch has a large value."""
    luma = functional.conv2d(image, image.new_full((1, 3, 1, 1), 1 / 3))
    size = CONTRAST_WINDOW_SIZE
    padded = functional.pad(luma, (size // 2,) * 4, "replicate")
    mean = functional.conv2d(padded, image.new_full((1, 1, size, size), 1 / size**2))
    return layers.compress_range(luma - mean, CONTRAST_HALF_SATURATION) / 4


class CrackSegmenter(SegmenterBase):
    """For each pixel, the logit of a defect. The product uses it for cracks only."""

    def __init__(self) -> None:
        super().__init__(input_width=7, output_width=1)

    def forward(self, image: Tensor) -> Tensor:
        planes = [image - 0.5, 4 * layers.compute_high_pass(image), compute_local_contrast(image)]
        return self.compute_logits(layers.concatenate_channels(planes))


class CrackModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = CrackSegmenter()

    def forward(self, image: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        """The weighted cross-entropy, as a vector of one loss."""
        losses = functional.binary_cross_entropy_with_logits(
            self.network(image.float()), targets.float(), weights.float(), reduction="none"
        )
        return losses.mean((0, 2, 3))
