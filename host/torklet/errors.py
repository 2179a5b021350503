"""The errors that users are meant to see. Each message says what, where and what to do."""

from collections.abc import Iterator
from contextlib import contextmanager

from torklet_sim.errors import SetupError, suggest

__all__ = ["InputError", "TorkletError", "setting_up_simulator", "suggest"]


class TorkletError(Exception):
    """A run failed. The command line prints the message and exits with status 1."""


class InputError(TorkletError):
    """A file, setting or argument cannot be used. The command line exits with status 2."""


@contextmanager
def setting_up_simulator() -> Iterator[None]:
    """What the simulator refuses to set up is the user's input."""
    try:
        yield
    except SetupError as error:
        raise InputError(str(error)) from None
