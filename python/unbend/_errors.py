"""The exception for bad input."""


class UnbendError(ValueError):
    """Bad data, a bad formula or a bad option. Its text is the command's message, with options as keywords.

    Attributes:
        row: The row at fault, counted from 1, if there is one.
        column: The column at fault, if there is one.
        hint: The way out, if one is known.
    """

    __module__ = "unbend"

    def __init__(self, message: str, row: int | None = None, column: str | None = None, hint: str | None = None):
        super().__init__(message)
        self.row, self.column, self.hint = row, column, hint


def refusal(message: str, hint: str, column: str | None = None) -> UnbendError:
    """An error with a way out, worded as the library words its own."""
    return UnbendError(f"{message}\nhelp: {hint}", None, column, hint)
