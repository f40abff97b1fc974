"""Train the fusion network."""

from functools import partial
from random import Random

import torch
from torch import Tensor

from training.cropping import crop_windows, sample_window_origins
from training.loop import create_parser, train_model
from training.overlays.examples import FUSION_SIDE, OverlayExamples
from training.overlays.fusion_model import FusionModel
from training.replay_buffer import ReplayBuffer

COARSE_PASS_PROBABILITY = 0.15
CHANNEL_SHUFFLE_PROBABILITY = 0.15


def augment_batch(examples: Tensor, random: Random) -> Tensor:
    """Flips, a transposition and sometimes another channel order, as floats from 0 to 1."""
    examples = examples.flip([axis for axis in (2, 3) if random.random() < 0.5])
    if random.random() < 0.5:
        examples = examples.mT
    if random.random() < CHANNEL_SHUFFLE_PROBABILITY:
        order = random.sample(range(3), 3)
        channels = [first + index for first in (0, 3, 6) for index in order] + [9, 10]
        examples = torch.stack([examples[:, channel] for channel in channels], 1)
    return examples.contiguous(memory_format=torch.channels_last) / 255


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--side", type=int, default=FUSION_SIDE)
    parser.add_argument(
        "--smooth-workers",
        type=int,
        default=0,
        help="they make a third of each batch with a smooth fill, which is far cheaper",
    )
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    examples = OverlayExamples(options.data)
    smooth_count = options.batch_size // 3 if options.smooth_workers else 0
    batch_sizes = [options.batch_size - smooth_count, smooth_count]
    buffers = [
        ReplayBuffer(
            partial(examples.make_fusion_example, uses_dictionary=uses_dictionary),
            examples.random,
            worker_count,
        )
        for uses_dictionary, worker_count in (
            (True, options.workers),
            (False, options.smooth_workers),
        )
        if worker_count
    ]
    model = FusionModel()

    def make_batch() -> tuple[Tensor, Tensor]:
        parts = [
            buffer.sample_batch(size)[0] for buffer, size in zip(buffers, batch_sizes, strict=False)
        ]
        batch = augment_batch(torch.cat(parts), examples.random)
        fill_flags = batch.new_zeros(len(batch), 2, 1, 1)
        fill_flags[batch_sizes[0] :, 0] = 1
        if examples.random.bernoulli(COARSE_PASS_PROBABILITY):
            batch[:, 6:9] = model.correct_coarsely(batch, fill_flags)
            fill_flags[:, 1] = 1
        origins = sample_window_origins(batch[:, 9], options.side)
        return crop_windows(batch, origins, options.side), fill_flags

    train_model(model, buffers, make_batch, options)


if __name__ == "__main__":
    main()
