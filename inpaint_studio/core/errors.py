"""The exception type whose message is shown to users."""


class InputError(ValueError):
    """An argument, setting or file is invalid. The message is a single line of plain text."""
