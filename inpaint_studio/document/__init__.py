"""The open photo with its recipe, undo stack and timeline. This package does not use Qt."""
