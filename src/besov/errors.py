"""What besov raises and warns."""

from collections.abc import Iterable

_ROWS_SHOWN = 5


class InputError(ValueError):
    """The input cannot be used as given. The message names the culprit and the remedy.

    `rows` holds the indices of the input rows at fault, which stand for `{rows}` in the message.
    """

    def __init__(self, message: str, rows: Iterable[int] = ()) -> None:
        self.template = message
        self.rows = tuple(map(int, rows))
        super().__init__(self.naming("row", self.rows))

    def naming(self, noun: str, numbers: Iterable[int]) -> str:
        """Return the message with the rows under other names, such as the lines of a file."""
        numbers = list(numbers)
        if not numbers:
            return self.template
        listed = ", ".join(map(str, numbers[:_ROWS_SHOWN]))
        if len(numbers) > _ROWS_SHOWN:
            listed += f" and {len(numbers) - _ROWS_SHOWN:,} more"
        return self.template.replace("{rows}", f"{noun}{'s' * (len(numbers) > 1)} {listed}", 1)


class SolveError(RuntimeError):
    """The equations could not be solved to the accuracy asked for."""


class FitWarning(UserWarning):
    """The fit went through, with a caveat that `Field.report` repeats."""
