"""Train the overlay detector and segmenter."""

import torch
from torch import Tensor

from training.cropping import crop_windows, sample_window_origins
from training.loop import create_parser, train_model
from training.overlays.detection_model import DetectionModel
from training.overlays.examples import CELL_SIZE, DETECTION_SIDE, OverlayExamples
from training.replay_buffer import ReplayBuffer


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--detector-side", type=int, default=DETECTION_SIDE)
    parser.add_argument("--segmenter-side", type=int, default=256)
    parser.add_argument("--freeze-encoder", action="store_true", help="saves time on a CPU")
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    examples = OverlayExamples(options.data)
    buffer = ReplayBuffer(examples.make_detection_example, examples.random, options.workers)
    model = DetectionModel(options.segmenter_side, is_pretrained=options.resume is None)
    if options.freeze_encoder:
        model.detector.encoder.eval().requires_grad_(False)

    def make_batch() -> tuple[Tensor, Tensor, Tensor]:
        pixels, cells = buffer.sample_batch(options.batch_size)
        cell_count = options.detector_side // CELL_SIZE
        origins = sample_window_origins(cells[:, 4].float(), cell_count)
        pixels = crop_windows(pixels, CELL_SIZE * origins, options.detector_side)
        cells = crop_windows(cells[:, :4], origins, cell_count)
        origins = sample_window_origins(
            (cells[:, 2] > 0) + 0.003, options.segmenter_side // CELL_SIZE
        )
        return pixels, cells, origins

    train_model(model, [buffer], make_batch, options)


if __name__ == "__main__":
    main()
