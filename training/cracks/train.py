"""Train the crack segmenter."""

import torch

from training.cracks.examples import CrackExamples
from training.cracks.model import CrackModel
from training.loop import create_parser, train_model
from training.replay_buffer import ReplayBuffer


def main() -> None:
    options = create_parser(__doc__).parse_args()
    torch.manual_seed(options.seed)
    examples = CrackExamples(options.data)
    buffer = ReplayBuffer(examples.make_example, examples.random, options.workers)
    train_model(CrackModel(), [buffer], lambda: buffer.sample_batch(options.batch_size), options)


if __name__ == "__main__":
    main()
