"""Progress bars, and messages that print without corrupting them."""

import sys
from collections.abc import Callable

from tqdm import tqdm

from inpaint_studio.core.events import Event, EventGenerator, run_to_completion

BAR_FORMAT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
BAR_STEP_COUNT = 1000


def print_message(line: str) -> None:
    tqdm.write(line, sys.stdout)


def print_error(line: str) -> None:
    tqdm.write(f"inpaint-studio: {line}", sys.stderr)


def run_with_progress_bar[Result](
    steps: EventGenerator[Result],
    title: str,
    on_event: Callable[[Event], object] = lambda event: None,
) -> Result:
    """Run `steps` to completion, with a progress bar if stderr is a terminal."""
    with tqdm(
        desc=title,
        total=BAR_STEP_COUNT,
        bar_format=BAR_FORMAT,
        disable=None,
        leave=False,
        smoothing=0,
    ) as bar:

        def handle_event(event: Event) -> None:
            bar.update(max(int(BAR_STEP_COUNT * event.progress) - bar.n, 0))
            on_event(event)

        try:
            return run_to_completion(steps, handle_event)
        finally:
            steps.close()
