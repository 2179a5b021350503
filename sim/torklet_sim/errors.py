"""What the virtual board raises. The messages are written for users."""

import difflib
from collections.abc import Iterable


class SetupError(Exception):
    """The model, the hardware description or the interpreter cannot be used."""


class SimulationError(Exception):
    """A simulation that had started cannot go on."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, and lists the choice."""
    names = sorted(filter(None, known))
    if not names:
        return "It has none."
    nearest = difflib.get_close_matches(name, names, n=1, cutoff=0.4)
    question = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return f"{question}Known: {', '.join(names)}."
