"""Export a checkpoint of the crack segmenter to inpaint_studio/resources."""

import argparse
from pathlib import Path

import torch

from training.cracks.model import CrackModel
from training.export import export_network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    model = CrackModel()
    model.load_state_dict(torch.load(parser.parse_args().checkpoint, "cpu"))
    export_network(model.network, "crack_segmenter", image=(3, 64))


if __name__ == "__main__":
    main()
