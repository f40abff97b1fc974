"""Files that ship with the program. CREDITS.md says where they come from."""

from pathlib import Path

RESOURCE_DIRECTORY = Path(__file__).parent
