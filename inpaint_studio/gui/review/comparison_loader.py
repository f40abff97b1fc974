"""Loading the selected review item on a worker thread, and prefetching the next one."""

from PySide6.QtCore import QObject, Signal

from inpaint_studio.document.review_comparison import ReviewComparison
from inpaint_studio.document.review_item import ReviewItem
from inpaint_studio.gui.jobs import JobRunner

MAX_PREFETCH_PIXEL_COUNT = 50_000_000  # of the selected photo, whose neighbour is taken to be alike

# An item, and the fingerprint of its proposal.
type CacheKey = tuple[ReviewItem, str]


class ComparisonLoader(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._runner = JobRunner(self)
        self._runner.failed.connect(self._store_result)
        self._requested_keys: list[CacheKey] = []
        self._loading_key: CacheKey | None = None
        self._results: dict[CacheKey, ReviewComparison | str] = {}

    @property
    def result(self) -> ReviewComparison | str | None:
        """The comparison of the first requested item, an error message, or None while it loads."""
        return self._results.get(self._requested_keys[0]) if self._requested_keys else None

    def request_items(self, items: list[ReviewItem]) -> None:
        """Load `items` in order, and release all others. This never blocks."""
        keys = [(item, item.status.job if item.has_proposal else "") for item in items]
        if keys == self._requested_keys:
            return
        is_selection_changed = keys[:1] != self._requested_keys[:1]
        self._requested_keys = keys
        self._results = {key: self._results[key] for key in keys if key in self._results}
        if is_selection_changed:
            self.changed.emit()
        if not self._runner.is_busy:
            self._load_next_item()
        elif self._loading_key != self._find_pending_key():
            self._runner.cancel()

    def clear_cache(self) -> None:
        self.request_items([])
        self._runner.cancel_and_wait()

    def _find_pending_key(self) -> CacheKey | None:
        result = self.result
        if (
            isinstance(result, ReviewComparison)
            and result.before.box.area > MAX_PREFETCH_PIXEL_COUNT
        ):
            return None
        return next((key for key in self._requested_keys if key not in self._results), None)

    def _load_next_item(self) -> None:
        self._loading_key = key = self._find_pending_key()
        if not key:
            return
        requested_keys = self._requested_keys

        def handle_failure(error: Exception | None) -> None:
            # A cancel without a new request comes from the closing window.
            if not error and self._requested_keys is not requested_keys:
                self._load_next_item()

        steps = ReviewComparison.load_steps(key[0])
        self._runner.start("", steps, self._store_result, handle_failure)

    def _store_result(self, result: ReviewComparison | str) -> None:
        if (key := self._loading_key) and key in self._requested_keys:
            self._results[key] = result
            if key == self._requested_keys[0]:
                self.changed.emit()
        self._load_next_item()
