"""Train the defect segmenter."""

import torch

from training.defects.examples import DefectExamples
from training.defects.model import DefectModel
from training.loop import create_parser, train_model
from training.replay_buffer import ReplayBuffer


def main() -> None:
    options = create_parser(__doc__).parse_args()
    torch.manual_seed(options.seed)
    examples = DefectExamples(options.data)
    buffer = ReplayBuffer(examples.make_example, examples.random, options.workers)
    train_model(DefectModel(), [buffer], lambda: buffer.sample_batch(options.batch_size), options)


if __name__ == "__main__":
    main()
