"""The one family of errors that the library raises."""

from pathlib import Path


class VgglocError(Exception):
    """Something failed, and the message says what. The command line exits with status 1."""


class InputError(VgglocError):
    """A file, setting or argument is at fault, and the message names it. The exit status is 2."""

    def __init__(self, message: str, path: Path | None = None) -> None:
        """`path` is given for a photo that cannot be read, and for a place that holds no labels."""
        super().__init__(message)
        self.path = path
