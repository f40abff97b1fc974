"""The training loop that every network shares."""

import argparse
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.optim import swa_utils

from training.optimizer import MuonAdam
from training.replay_buffer import ReplayBuffer

WARMUP_STEP_COUNT = 100
DECAY_FRACTION = 0.7  # of the time, at the end, over which the learning rate falls linearly to 0
REPORT_INTERVAL_SECONDS = 30
# Checkpoints hold a moving average of the weights, which cancels the noise of small batches.
AVERAGING_INTERVAL = 8  # steps
AVERAGING_DECAY = 0.97  # per interval


def create_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("checkpoint", type=Path, help="where the weights are written")
    parser.add_argument("--minutes", type=float, required=True)
    parser.add_argument("--resume", type=Path, help="a checkpoint to start from")
    parser.add_argument("--data", type=Path, default=Path("build/training"))
    parser.add_argument("--learning-rate", type=float, default=0.005)
    parser.add_argument("--batch-size", type=int, default=48)
    parser.add_argument("--workers", type=int, default=max(len(os.sched_getaffinity(0)) - 1, 1))
    parser.add_argument("--seed", type=int, default=0)
    return parser


def save_checkpoint(model: nn.Module, path: Path) -> None:
    """Matrices are stored as float16, as they are shipped."""
    state = model.state_dict()
    torch.save({name: (x.half() if x.ndim > 1 else x).cpu() for name, x in state.items()}, path)


def train_model(
    model: nn.Module,
    buffers: Sequence[ReplayBuffer],
    make_batch: Callable[[], Sequence[Tensor]],
    options: argparse.Namespace,
) -> None:
    """`model` maps a batch to a vector of losses. Training runs by the clock."""
    deadline = time.monotonic() + 60 * options.minutes
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.backends.cudnn.benchmark = True
    torch.set_flush_denormal(True)
    torch.set_num_threads(1)
    if options.resume:
        model.load_state_dict(torch.load(options.resume, "cpu"))
    model.to(device, memory_format=torch.channels_last)
    for buffer in buffers:
        buffer.start(device)
    optimizer = MuonAdam(model)
    update_average = swa_utils.get_ema_multi_avg_fn(AVERAGING_DECAY)
    average = swa_utils.AveragedModel(model, multi_avg_fn=update_average, use_buffers=True)
    compute_losses = torch.compile(model, dynamic=False, disable=device.type == "cpu")
    compute_losses(*make_batch()).sum().backward()  # compiles, while the buffers fill
    start = report_time = time.monotonic()
    recent_losses = []
    step = 0
    while (now := time.monotonic()) < deadline:
        step += 1
        model.zero_grad()
        losses = compute_losses(*make_batch())
        losses.sum().backward()
        decay = (deadline - now) / (deadline - start) / DECAY_FRACTION
        optimizer.step(options.learning_rate * min(step / WARMUP_STEP_COUNT, 1, decay))
        if step % AVERAGING_INTERVAL == 0:
            average.update_parameters(model)
        recent_losses.append(losses.detach())
        if now >= report_time:
            means = torch.stack(recent_losses).mean(0).cpu().numpy()
            counts = [buffer.example_count for buffer in buffers]
            print(f"{deadline - now:.0f} s left, step {step}, examples {counts}: {means.round(4)}")
            save_checkpoint(average.module, options.checkpoint)
            recent_losses.clear()
            report_time = now + REPORT_INTERVAL_SECONDS
    save_checkpoint(average.module, options.checkpoint)
    for buffer in buffers:
        buffer.close()
