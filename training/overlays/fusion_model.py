"""The fusion network, which corrects a fill with what shows through and around an overlay."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from training import layers

HALO_RADIUS = 16  # pixels outside the mask that the network may change
MSE_FLOOR = 1.5e-5  # about one level of 255, squared: smaller errors are not worth pursuing
REFERENCE_LOG_ERROR = -4.0


class FusionNetwork(nn.Module):
    """Maps float RGB from 0 to 1 to the corrected RGB and the standard deviation of its error.

    `fill_flags` is (N, 2, 1, 1): whether `fill` is a smooth interpolation in place of the
    dictionary fill, and whether this network has already corrected it at half the size.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(21, 32, 3, padding=1)
        self.body = layers.UNet((32, 48, 64, 96, 128), (1, 1, 1, 2, 3), (1, 1, 2, 2))
        self.head = nn.Conv2d(32, 16, 3, padding=1)
        self.head.weight.data *= 0.05

    def forward(self, image: Tensor, fill: Tensor, mask: Tensor, fill_flags: Tensor) -> Tensor:
        difference = image - fill
        # For white or black ink, these ratios are the transmittance wherever the fill is right.
        white_ratio = ((1.03 - image) / (1.03 - fill)).mean(1, keepdim=True)
        black_ratio = ((image + 0.03) / (fill + 0.03)).mean(1, keepdim=True)
        planes = [
            3 * (image - 0.5),
            3 * (fill - 0.5),
            layers.compress_range(difference, 0.4),
            layers.compress_range(layers.compute_laplacian(image), 0.08),
            layers.compress_range(layers.compute_laplacian(fill).mean(1, keepdim=True), 0.08),
            *(2 * (ratio.clamp(max=1.5) - 1) for ratio in (white_ratio, black_ratio)),
            mask,
            layers.compress_range(difference, 0.04),
            fill_flags * mask,
        ]
        features = layers.concatenate_channels(planes)
        with layers.autocast(image):
            features = self.body(self.stem(features))
        outputs = self.head(features.float()).split([1, 3, 1, 3, 3, 2, 1, 2], 1)
        gain, ink, slope, offset, residual, blend, log_error, _ = outputs
        # Unblending is affine in the observed pixel; the weights say how far to trust it.
        unblended = image + gain * (image - 1 + ink) + slope * difference + 0.25 * offset
        luma_weight, chroma_weight = (blend + 1 - 3 * mask).sigmoid().split(1, 1)
        change = unblended - fill
        luma_change = change.mean(1, keepdim=True)
        change = luma_weight * luma_change + chroma_weight * (change - luma_change)
        error_std = (log_error.clamp(-4, 4) + REFERENCE_LOG_ERROR).exp()
        return torch.cat([fill + change + 0.05 * residual, error_std], 1)


class FusionModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = FusionNetwork()

    @torch.no_grad()
    def correct_coarsely(self, examples: Tensor, fill_flags: Tensor) -> Tensor:
        """The fill after a pass at half the size, as the product makes for wide overlays."""
        image, _, fill, mask, _ = examples.split([3, 3, 3, 1, 1], 1)
        coarse_image, coarse_fill = (functional.avg_pool2d(plane, 2) for plane in (image, fill))
        output = self.network(coarse_image, coarse_fill, functional.max_pool2d(mask, 2), fill_flags)
        change = functional.interpolate(output[:, :3] - coarse_fill, None, 2.0, "bilinear")
        return (fill + mask * change).clamp(0, 1)

    def forward(self, examples: Tensor, fill_flags: Tensor) -> Tensor:
        """The losses: log squared error, the same at a quarter of the size, and the error model."""
        image, target, fill, mask, coverage = examples.split([3, 3, 3, 1, 1], 1)
        result, error_std = self.network(image, fill, mask, fill_flags).split([3, 1], 1)
        editable = mask
        for window in ((1, 2 * HALO_RADIUS + 1), (2 * HALO_RADIUS + 1, 1)):
            editable = functional.max_pool2d(editable, window, 1, (window[0] // 2, window[1] // 2))
        error = (result - target) * editable
        area_fraction = (coverage > 0.1).float().mean((1, 2, 3)) + 0.01

        def compute_log_mse(error: Tensor) -> Tensor:
            return (error.square().mean((1, 2, 3)) / area_fraction + MSE_FLOOR).log().mean()

        # A tint or a ghost is a coherent error, and shows more than noise of the same power.
        coarse_loss = compute_log_mse(functional.avg_pool2d(error, 4))
        squared_error = error.detach().square().mean(1, keepdim=True)
        likelihood_loss = error_std.log() + (squared_error + 1e-6) / (2 * error_std**2)
        variance_loss = (likelihood_loss.clamp(max=20) * (mask + 0.1 * editable)).mean()
        fill_loss = compute_log_mse((fill - target) * editable)  # a constant, for readable logs
        losses = (compute_log_mse(error) - fill_loss, 0.3 * coarse_loss, 0.2 * variance_loss)
        return torch.stack(losses)
