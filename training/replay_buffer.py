"""Recent examples on the training device, which worker processes keep replacing."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from random import Random
from threading import Thread

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset

CHUNK_SIZE = 8  # examples that a worker sends at a time
CAPACITY_BYTES = {"cuda": 20e9, "cpu": 3e9}
# On the CPU, workers compete with training, and pause until each example is sampled this often.
MIN_SAMPLES_PER_EXAMPLE = {"cuda": 0, "cpu": 3}
MakeExample = Callable[[], Sequence[np.ndarray]]


class ExampleStream(IterableDataset):
    def __init__(self, make_example: MakeExample, random: Random) -> None:
        self._make_example = make_example
        self._random = random

    def __iter__(self) -> Iterator[Sequence[np.ndarray]]:
        os.nice(5)  # the process that feeds the GPU comes first
        cv2.setNumThreads(1)
        self._random.seed(torch.initial_seed())  # each worker has its own
        while True:
            yield self._make_example()


class ReplayBuffer:
    """Making an example costs more than learning from it, so each is sampled several times.

    The workers are forked at construction, and so share the photos. Construct every buffer before
    the first use of the GPU, and then call `start`.
    """

    def __init__(self, make_example: MakeExample, random: Random, worker_count: int) -> None:
        stream = ExampleStream(make_example, random)
        options = {"num_workers": worker_count, "multiprocessing_context": "fork"}
        self._chunks = iter(DataLoader(stream, CHUNK_SIZE, in_order=False, **options))
        self._thread = Thread(target=self._receive_chunks, daemon=True)
        self._is_running = True
        self._sample_count = 0
        self.example_count = 0

    def start(self, device: torch.device) -> None:
        chunk = next(self._chunks)
        chunk_count = int(CAPACITY_BYTES[device.type] / sum(part.nbytes for part in chunk))
        self._capacity = CHUNK_SIZE * chunk_count
        self._storage = [
            part.new_empty(self._capacity, *part.shape[1:], device=device) for part in chunk
        ]
        self._min_samples_per_example = MIN_SAMPLES_PER_EXAMPLE[device.type]
        self._store_chunk(chunk)
        self._thread.start()

    def sample_batch(self, batch_size: int) -> list[Tensor]:
        """The parts of the examples, each of shape (batch_size, channels, H, W)."""
        self._sample_count += batch_size
        stored_count = min(self.example_count, self._capacity)
        indices = torch.randint(stored_count, (batch_size,), device=self._storage[0].device)
        return [part[indices].permute(0, 3, 1, 2) for part in self._storage]

    def close(self) -> None:
        self._is_running = False
        self._thread.join()

    def _receive_chunks(self) -> None:
        while self._is_running:
            if self._min_samples_per_example * (self.example_count - 100) > self._sample_count:
                time.sleep(0.05)
            else:
                self._store_chunk(next(self._chunks))

    def _store_chunk(self, chunk: list[Tensor]) -> None:
        start = self.example_count % self._capacity
        for stored, part in zip(self._storage, chunk, strict=True):
            source = part.pin_memory() if stored.is_cuda else part
            stored[start : start + CHUNK_SIZE].copy_(source, non_blocking=True)
        self.example_count += CHUNK_SIZE
