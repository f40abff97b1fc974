"""The log of internal errors: exceptions that a bug causes, and not the user's input."""

import logging
import threading
from contextlib import closing
from logging.handlers import RotatingFileHandler
from pathlib import Path

from inpaint_studio.core.errors import InputError
from inpaint_studio.files.disk import FileError, format_path, get_state_directory

MAX_LOG_BYTES = 1 << 20  # of the log, and of the one backup that rotation keeps

_logger = logging.getLogger("inpaint_studio")
_handler_lock = threading.Lock()


def get_log_path() -> Path:
    """Return the path of the log, which exists only after the first internal error."""
    return get_state_directory() / "errors.log"


def log_exception(error: BaseException) -> None:
    """Append `error` and its traceback to the log, or to stderr if the log is not writable."""
    with _handler_lock, closing(_create_handler()) as handler:
        handler.setFormatter(logging.Formatter("%(asctime)s %(threadName)s %(message)s"))
        _logger.addHandler(handler)
        try:
            _logger.error("Internal error", exc_info=error)
        finally:
            _logger.removeHandler(handler)


def format_internal_error(error: BaseException) -> str:
    """Return the one-line message for a logged `error`, which names the log."""
    return f"internal error ({error!r}); its traceback is in {format_path(get_log_path())}"


def report_error(error: Exception) -> str:
    """Return the one-line message for any `error`, and log it if it is an internal error."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.strerror and isinstance(error.filename, str):
        return str(FileError(error.filename, error.strerror.lower()))
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    log_exception(error)
    return format_internal_error(error)


def _create_handler() -> logging.Handler:
    path = get_log_path()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return RotatingFileHandler(
            path, maxBytes=MAX_LOG_BYTES, backupCount=1, encoding="utf-8", errors="backslashreplace"
        )
    except OSError:
        return logging.StreamHandler()
