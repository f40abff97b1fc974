"""The state directory of a review, which follows its input directory through a rename."""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from inpaint_studio.files.disk import get_state_directory, wrap_file_errors, write_atomically

IDENTITY_FILE_NAME = "input.json"


def hash_paths(*paths: Path) -> str:
    encoded_paths = b"\0".join(os.fsencode(path.resolve()) for path in paths)
    return hashlib.sha256(encoded_paths).hexdigest()[:20]


def get_review_directory(inputs: Sequence[Path]) -> Path:
    """Return the directory for `inputs`, creating it, or moving it from their former path."""
    directory = get_state_directory() / "reviews" / hash_paths(*sorted(inputs))
    with wrap_file_errors(directory, "it could not be created"):
        identity = None
        if len(inputs) == 1 and inputs[0].is_dir():
            status = inputs[0].stat()
            identity = {"path": str(inputs[0].resolve()), "inode": [status.st_dev, status.st_ino]}
            if not directory.exists():
                _adopt_renamed_review(directory, inputs[0], identity["inode"])
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    if identity:
        with write_atomically(directory / IDENTITY_FILE_NAME) as temporary_path:
            temporary_path.write_text(json.dumps(identity), "utf-8")
    return directory


def _adopt_renamed_review(directory: Path, input_directory: Path, inode: object) -> None:
    for identity_path in directory.parent.glob(f"*/{IDENTITY_FILE_NAME}"):
        with suppress(ValueError, KeyError):  # a damaged file identifies nothing
            identity = json.loads(identity_path.read_bytes())
            old_root = Path(identity["path"])
            if identity["inode"] != inode:
                continue
            new_stems = {
                hash_paths(old_root / path.relative_to(input_directory)): hash_paths(path)
                for path in input_directory.rglob("*")
            }
            # An inode can be reused, so each item still checks its photo's size and time.
            if _rename_stems(identity_path.parent.iterdir(), new_stems):
                identity_path.parent.rename(directory)
                return


def _rename_stems(paths: Iterable[Path], new_stems: dict[str, str]) -> int:
    """Rename the files whose name starts with a key of `new_stems`, and return their count."""
    renamed_count = 0
    for path in list(paths):
        stem, _, suffixes = path.name.partition(".")
        if stem in new_stems:
            path.replace(path.with_name(f"{new_stems[stem]}.{suffixes}"))
            renamed_count += 1
    return renamed_count
