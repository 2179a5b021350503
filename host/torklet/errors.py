"""The errors that users are meant to see. Each message says what, where and what to do."""

import difflib
from collections.abc import Iterable


class TorkletError(Exception):
    """A run failed. The command line prints the message and exits with status 1."""


class InputError(TorkletError):
    """A file, setting or argument cannot be used. The command line exits with status 2."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known word, or lists them when none is near."""
    choices = list(known)
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    if nearest:
        return f"Did you mean {by_lower_case[nearest[0]]}?"
    return f"Choose from: {', '.join(choices)}." if choices else "There are none to choose from."
