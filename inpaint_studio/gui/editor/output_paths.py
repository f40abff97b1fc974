"""The default paths of the editor's save dialogs."""

from pathlib import Path

from inpaint_studio.files.disk import get_state_directory
from inpaint_studio.gui import dialogs
from inpaint_studio.resources import RESOURCE_DIRECTORY


def suggest_output_path(photo_path: Path, name_suffix: str) -> Path:
    """Return a path beside the photo, or in the last directory for a sample or a pasted image."""
    photo_path = photo_path.absolute()
    internal_directories = (RESOURCE_DIRECTORY, get_state_directory())
    is_internal = any(photo_path.is_relative_to(directory) for directory in internal_directories)
    output_directory = dialogs.get_last_directory() if is_internal else photo_path.parent
    return output_directory / (photo_path.stem + name_suffix)
