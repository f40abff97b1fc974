"""Compiled kernels, and the single thread pool that runs them.

Kernels are serial and release the GIL. Work is split into chunks that do not depend on the thread
count, and BLAS is limited to one thread, so results are identical on any number of cores.
"""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import cast

import numba
import scipy.linalg  # noqa: F401  (loads the BLAS that kernels call, so that it can be limited)
from numba.core.registry import CPUDispatcher
from threadpoolctl import ThreadpoolController

from inpaint_studio.core.source_digest import compute_source_digest

THREAD_COUNT: int = numba.config.NUMBA_NUM_THREADS
CHUNKS_PER_PROGRESS_REPORT = 32  # per thread
ACCELERATE_PATH = "/System/Library/Frameworks/Accelerate.framework/Accelerate"
ACCELERATE_SINGLE_THREADED = 1  # BLAS_THREADING_SINGLE_THREADED
KERNEL_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "fastmath": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


class _KernelDispatcher(CPUDispatcher):  # type: ignore[misc]
    """The dispatcher that `numba.njit` creates, except that a failed cache write is not an error.

    A cache locator cannot guarantee this: it is selected at import, and the disk may fill later.
    """

    def compile(self, signature: object) -> object:
        try:
            return super().compile(signature)
        except OSError:
            # numba registers the machine code before it writes the cache, so the retry returns it.
            return super().compile(signature)


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Decorator: compile `function` on first use, and cache the machine code on disk."""
    dispatcher = _KernelDispatcher(function, targetoptions=dict(KERNEL_OPTIONS))
    # numba invalidates the cache only when the kernel's own file changes, but it inlines imported
    # kernels and constants. Cache files are named after `__qualname__`, so the digest goes there.
    source_digest = compute_source_digest(
        Path(function.__code__.co_filename), function.__globals__.get("__package__") or ""
    )
    function.__qualname__ += f"_{source_digest[:12]}"
    with suppress(RuntimeError):  # neither the package nor the user's cache directory is writable
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


@cache
def _get_thread_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(THREAD_COUNT - 1, 1), thread_name_prefix="inpaint")


if hasattr(os, "register_at_fork"):  # a forked child inherits the pool but none of its threads
    os.register_at_fork(after_in_child=_get_thread_pool.cache_clear)


@cache
def _load_accelerate() -> ctypes.CDLL | None:
    """Return Apple's BLAS if its threading can be set, which requires macOS 15."""
    library = ctypes.CDLL(ACCELERATE_PATH) if sys.platform == "darwin" else None
    return library if hasattr(library, "BLASSetThreading") else None


@contextmanager
def _limit_accelerate() -> Iterator[None]:
    """threadpoolctl cannot control Accelerate, whose setting holds only for the calling thread."""
    if not (library := _load_accelerate()):
        yield
        return
    previous_model = library.BLASGetThreading()
    library.BLASSetThreading(ACCELERATE_SINGLE_THREADED)
    try:
        yield
    finally:
        library.BLASSetThreading(previous_model)


class _BlasThreadLimit:
    """A reference-counted context manager, because the BLAS thread limit is process-wide."""

    def __init__(self) -> None:
        self._libraries = ThreadpoolController().select(user_api="blas")
        self._lock = threading.Lock()
        self._exit_stack = ExitStack()
        self._reference_count = 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._reference_count:
                self._exit_stack.enter_context(self._libraries.limit(limits=1))
            self._reference_count += 1
        try:
            with _limit_accelerate():
                yield
        finally:
            with self._lock:
                self._reference_count -= 1
                if not self._reference_count:
                    self._exit_stack.close()


serial_blas = _BlasThreadLimit()
_thread_state = threading.local()


def disable_thread_parallelism() -> None:
    """Run the calling thread's chunks serially from now on, for batches with a photo per core."""
    _thread_state.is_serial = True


def run_chunks(function: Callable[[slice], object], count: int, chunk_size: int) -> None:
    """Call `function` on slices of `range(count)`, each `chunk_size` long, on all cores."""
    chunks = [slice(start, min(start + chunk_size, count)) for start in range(0, count, chunk_size)]
    pending_chunks = iter(chunks)

    def process_pending_chunks() -> None:
        with _limit_accelerate():
            for chunk in pending_chunks:
                function(chunk)

    thread_count = 1 if getattr(_thread_state, "is_serial", False) else THREAD_COUNT
    worker_count = min(thread_count, len(chunks)) - 1  # the calling thread also takes chunks
    with serial_blas():
        futures = [_get_thread_pool().submit(process_pending_chunks) for _ in range(worker_count)]
        process_pending_chunks()
        for future in futures:
            if not future.cancel():
                future.result()


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """Like `map`, on all cores."""
    arguments = list(items)
    results: dict[int, Result] = {}

    def process_item(chunk: slice) -> None:
        results[chunk.start] = function(arguments[chunk.start])

    run_chunks(process_item, len(arguments), 1)
    return [results[index] for index in range(len(arguments))]


def run_chunks_with_progress(
    function: Callable[[slice], object], count: int, chunk_size: int
) -> Iterator[float]:
    """Like `run_chunks`, but yield the completed fraction regularly, which allows cancellation."""
    batch_size = chunk_size * CHUNKS_PER_PROGRESS_REPORT * THREAD_COUNT
    for start in range(0, count, batch_size):

        def process_chunk(chunk: slice, offset: int = start) -> None:
            function(slice(offset + chunk.start, offset + chunk.stop))

        run_chunks(process_chunk, min(batch_size, count - start), chunk_size)
        yield min(start + batch_size, count) / count
