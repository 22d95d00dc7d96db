"""Errors that users can act on. Commands print them without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

LINE_CHARACTERS, MESSAGE_LINES = 700, 20

ERROR_MARK = "\n\nomistrat: "  # begins an error in a job's log


class UserError(Exception):
    """Says what is wrong, where, and how to mend it, within one screen."""

    def __init__(self, message: str) -> None:
        lines = [shortened(line, LINE_CHARACTERS) for line in message.split("\n")]
        if len(lines) > MESSAGE_LINES:
            lines[MESSAGE_LINES - 2 : -1] = [f"... and {len(lines) - MESSAGE_LINES + 1} more lines"]
        super().__init__("\n".join(lines))


def shortened(text: str, length: int = 60) -> str:
    """Cuts the middle, because a message ends with its fix and a path with its file."""
    return text if len(text) <= length else f"{text[: length // 2 - 2]}...{text[1 - length // 2 :]}"


@contextmanager
def in_file(path: Path | str) -> Iterator[None]:
    """Names the file in an error from code that sees only its contents."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def examples(values: Iterable[object], count: int = 4) -> str:
    """The first few values, quoted and cut short, for a message."""
    first = [repr(shortened(str(value))) for value in islice(values, count + 1)]
    return ", ".join(first[:count]) + (", ..." if len(first) > count else "")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def nearest(name: str, valid: Iterable[str]) -> str:
    """A hint at the valid name that was probably meant."""
    by_lower = {option.lower(): option for option in islice(valid, 5000) if len(option) < 200}
    match = get_close_matches(name.lower(), by_lower, n=1, cutoff=0.5)
    return f"Did you mean '{by_lower[match[0]]}'?" if match else f"Valid names: {examples(by_lower.values(), 12)}."


def no_such_file(path: Path | str) -> UserError:
    return UserError(f"{path}: no such file. Relative paths start from the folder you run in.")
