"""The tools, which turn pointer input on the canvas into edits."""
