"""Running one job for each of many photos, on all cores and within a memory budget."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from statistics import fmean

from inpaint_studio.core.events import Event, EventGenerator, run_to_completion
from inpaint_studio.core.parallel import THREAD_COUNT, disable_thread_parallelism
from inpaint_studio.files.photo import Photo

DEFAULT_MEMORY_BUDGET_BYTES = 4 << 30
PEAK_MEMORY_FACTOR = 5  # a job's approximate peak memory, as a multiple of its photo's pixel bytes
PROGRESS_INTERVAL_SECONDS = 0.05


@dataclass(frozen=True, eq=False)
class JobFinished[Result](Event):
    """The job for `items[index]` has returned `result`."""

    index: int
    result: Result


class MemoryBudget:
    """Admits a photo when its job fits in the free capacity, or when no other photo is open."""

    def __init__(self, capacity_bytes: int = DEFAULT_MEMORY_BUDGET_BYTES) -> None:
        self._capacity_bytes = capacity_bytes
        self._used_bytes = 0
        self._decode_lock = threading.Lock()
        self._memory_released = threading.Condition()

    @contextmanager
    def open_photo(self, path: Path) -> Iterator[Photo]:
        """Decode the photo, and block until its memory is reserved."""
        with self._decode_lock:  # so that at most one decoded photo waits
            photo = Photo.open(path)
            required_bytes = PEAK_MEMORY_FACTOR * photo.pixels.nbytes
            with self._memory_released:
                self._memory_released.wait_for(lambda: self._can_reserve(required_bytes))
                self._used_bytes += required_bytes
        try:
            yield photo
        finally:
            with self._memory_released:
                self._used_bytes -= required_bytes
                self._memory_released.notify_all()

    def _can_reserve(self, byte_count: int) -> bool:
        return not self._used_bytes or self._used_bytes + byte_count <= self._capacity_bytes


class _JobCancelled(BaseException):
    """Not an Exception, so that no job catches it as the failure of its photo."""


def run_parallel_jobs[Item, Result](
    items: Sequence[Item], job: Callable[[Item], EventGenerator[Result]], worker_count: int = 0
) -> EventGenerator[list[Result]]:
    """Run `job` on each item, and return the results in order. `worker_count=0` uses all cores.

    Closing this generator cancels every job at its next step, and waits for that.
    """
    worker_count = worker_count or THREAD_COUNT
    cancel_requested = threading.Event()
    job_progress = [0.0] * len(items)
    finished_indices = SimpleQueue[int]()

    def run_job(index: int) -> Result:
        def handle_event(event: Event) -> None:
            job_progress[index] = event.progress
            if cancel_requested.is_set():
                raise _JobCancelled

        if worker_count == 1 or len(items) >= worker_count:
            disable_thread_parallelism()
        steps = job(items[index])
        try:
            return run_to_completion(steps, handle_event)
        finally:
            steps.close()
            job_progress[index] = 1
            finished_indices.put(index)

    pool = ThreadPoolExecutor(worker_count, thread_name_prefix="photo")
    try:
        futures = [pool.submit(run_job, index) for index in range(len(items))]
        pending_count = len(items)
        while pending_count:
            try:
                index = finished_indices.get(timeout=PROGRESS_INTERVAL_SECONDS)
            except Empty:
                yield Event(fmean(job_progress))
            else:
                pending_count -= 1
                yield JobFinished(fmean(job_progress), index, futures[index].result())
        return [future.result() for future in futures]
    finally:
        cancel_requested.set()
        pool.shutdown(cancel_futures=True)
