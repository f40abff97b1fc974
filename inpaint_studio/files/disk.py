"""File access: errors that name the file, atomic writes, and path comparison."""

import hashlib
import os
import platform
import re
import secrets
import stat
import time
import traceback
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from inpaint_studio.core.errors import InputError

PathLike = str | os.PathLike[str]
ORPHAN_TIMEOUT_SECONDS = 3600
PACKAGE_NAME = "inpaint_studio"
CODEC_PACKAGE_NAMES = ("PIL", "imagecodecs", "jpeglib", "tifffile")


class FileError(InputError):
    """A file cannot be read or written."""

    def __init__(self, path: PathLike, cause: str) -> None:
        super().__init__(f"{format_path(path)}: {' '.join(cause.split())}")
        self.path = path
        self.cause = cause

    def __reduce__(self) -> tuple[type[FileError], tuple[PathLike, str]]:
        return type(self), (self.path, self.cause)


def format_path(path: PathLike) -> str:
    """Return `path` on one line, with control characters escaped so that terminals print them."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in os.fspath(path))


@contextmanager
def wrap_file_errors(path: PathLike, failure_message: str) -> Iterator[None]:
    """Convert an InputError, MemoryError or OSError to a FileError that names `path`.

    Any other exception is a bug, and propagates. `failure_message` describes an OSError that has
    no system message.
    """
    try:
        yield
    except FileError:
        raise
    except InputError as error:
        raise FileError(path, str(error)) from error
    except MemoryError as error:
        raise FileError(path, "there is not enough memory for it") from error
    except OSError as error:
        cause = error.strerror.lower() if error.strerror else f"{failure_message} ({error})"
        raise FileError(path, cause) from error


@contextmanager
def wrap_decoder_errors(path: PathLike, failure_message: str) -> Iterator[None]:
    """Like `wrap_file_errors`, for code that parses the content of `path`.

    Parsers raise exceptions of almost any type on corrupt data, so these become a FileError too.
    An undefined name or attribute in this package, or a failed import, is still a bug.
    """
    with wrap_file_errors(path, failure_message):
        try:
            yield
        except InputError, MemoryError, OSError, ImportError:
            raise
        except Exception as error:
            if isinstance(error, NameError | AttributeError) and _get_origin(error) == PACKAGE_NAME:
                raise
            raise InputError(f"{failure_message} ({error})") from error


@contextmanager
def wrap_encoder_errors(path: PathLike) -> Iterator[None]:
    """Convert a codec library's refusal, such as of a size past its limit, to a FileError."""
    try:
        yield
    except InputError, MemoryError, OSError:
        raise
    except Exception as error:
        if _get_origin(error) not in CODEC_PACKAGE_NAMES:
            raise
        raise FileError(path, f"it could not be encoded ({error})") from error


def _get_origin(error: Exception) -> str:
    """Return the name of the top-level package whose code raised `error`."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return str(frame.f_globals.get("__name__")).partition(".")[0]


@contextmanager
def write_atomically(path: PathLike, source: Path | None = None) -> Iterator[Path]:
    """Yield a temporary file that atomically replaces `path` once it is written and synced.

    A replaced file's permissions are kept. They are never wider than those of `source`, the file
    that the content derives from.
    """
    with wrap_file_errors(path, "it could not be written"):
        target = Path(path).resolve()
        if target.exists() and not target.is_file():
            raise InputError("it is not a file")
        prefix = f".inpaint-{_hash_name(target.name)}"
        for candidate in target.parent.glob(f"{prefix}-*.part"):
            with suppress(OSError):  # another writer removed it first, or another user owns it
                if _is_orphaned(candidate):
                    candidate.unlink()
        owner = f"{_hash_name(platform.node())}-{os.getpid()}"
        temporary_path = target.with_name(f"{prefix}-{owner}-{secrets.token_hex(4)}.part")
        temporary_path.touch(exist_ok=False)
        try:
            target_mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
            if target_mode is not None:
                _set_mode(temporary_path, target_mode | stat.S_IRUSR | stat.S_IWUSR)
            if source:
                restrict_permissions(temporary_path, source)
            yield temporary_path
            with temporary_path.open("rb+") as file:
                os.fsync(file.fileno())
            if target_mode is not None:
                _set_mode(temporary_path, temporary_path.stat().st_mode & target_mode)
            _replace_file(temporary_path, target)
        finally:
            _remove_file(temporary_path)


def _replace_file(source: Path, target: Path) -> None:
    """Rename `source` to `target`. Windows refuses that while `target` is read-only."""
    try:
        source.replace(target)
    except PermissionError:
        if not target.exists() or (mode := target.stat().st_mode) & stat.S_IWUSR:
            raise
        _set_mode(target, mode | stat.S_IWUSR)
        try:
            source.replace(target)
        except OSError:
            _set_mode(target, mode)
            raise


def _remove_file(path: Path) -> None:
    """Remove `path` if it exists. Windows refuses that while it is read-only."""
    with suppress(FileNotFoundError):
        _set_mode(path, stat.S_IRUSR | stat.S_IWUSR)
        path.unlink()


def _hash_name(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:12]


def _is_orphaned(temporary_path: Path) -> bool:
    """Whether the process that created this temporary file has ended.

    Only a POSIX process on this host can be probed. Any other counts as ended after a timeout.
    """
    owner = re.search(rf"-{_hash_name(platform.node())}-(\d+)-\w+\.part$", temporary_path.name)
    if owner and os.name == "posix":
        try:
            os.kill(int(owner[1]), 0)  # signal 0 only tests that the process exists
        except ProcessLookupError:
            return True
    return time.time() - temporary_path.stat().st_mtime > ORPHAN_TIMEOUT_SECONDS


def restrict_permissions(path: Path, source: Path) -> None:
    """Remove from `path` the group and other permissions that `source` does not grant."""
    if not source.exists():
        return
    status = path.stat()
    source_status = source.stat()
    allowed_mode = source_status.st_mode | stat.S_IRWXU
    if status.st_gid != source_status.st_gid:  # members of this group are "others" to `source`
        allowed_mode &= ~stat.S_IRWXG | (source_status.st_mode & stat.S_IRWXO) << 3
    _set_mode(path, status.st_mode & allowed_mode)


def _set_mode(path: Path, mode: int) -> None:
    with suppress(PermissionError):  # FAT and some network file systems have no modes
        path.chmod(stat.S_IMODE(mode))


def create_parent_directory(path: Path) -> None:
    with wrap_file_errors(path.parent, "it could not be created"):
        path.parent.mkdir(parents=True, exist_ok=True)


def normalize_name(name: PathLike) -> str:
    """Return a key for comparing names: many file systems ignore case and Unicode form."""
    return unicodedata.normalize("NFC", os.fspath(name)).casefold()


def is_same_file(first: Path, second: Path) -> bool:
    """Whether both paths name one existing file, also through a link or in another case."""
    return first.exists() and second.exists() and first.samefile(second)


def compute_file_digest(path: Path) -> str:
    """Return the SHA-256 of the file's content, in hexadecimal."""
    with wrap_file_errors(path, "it could not be read"), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def get_state_directory() -> Path:
    """Return the directory of autosaves, reviews, the export log and the error log."""
    override = os.environ.get("INPAINT_STUDIO_STATE")
    return Path(override) if override else platformdirs.user_state_path("inpaint-studio", False)
