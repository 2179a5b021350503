"""The robot folder's metrics.py, which turns a log into a design's score."""

import math
import runpy
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from torklet.errors import InputError
from torklet.logs import Log

FILE = "metrics.py"
REASON = "reason"
GENERATION = "generation"

_NEEDED = "a function measure(log) that returns a dict of numbers and booleans"


@dataclass(frozen=True)
class Score:
    """A metric that is not finite is None. Only a design that failed has a reason."""

    metrics: dict[str, bool | int | float | None] = field(default_factory=dict)
    reason: str | None = None


def load_measure(folder: Path) -> Callable[[Log], Score]:
    script = folder / FILE
    if not script.is_file():
        raise InputError(f"{folder.name} has no {FILE} to score it. Add one, with {_NEEDED}.")
    with _blaming(script):
        measure = runpy.run_path(str(script)).get("measure")
    if not callable(measure):
        raise InputError(f"{FILE} needs {_NEEDED}.")

    def score(log: Log) -> Score:
        with _blaming(script):
            measured = measure(log)
        return _checked(measured)

    return score


@contextmanager
def _blaming(script: Path) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(script)]
        where = f"{FILE}, line {frames[-1].lineno}" if frames else FILE
        raise InputError(f"{where}: {type(error).__name__}: {error}") from None


def _checked(measured: Any) -> Score:
    if not (isinstance(measured, Mapping) and measured):
        raise InputError(f"{FILE} returned {measured!r:.60}. It needs {_NEEDED}.")
    given = dict(measured)
    reason = given.pop(REASON, None)
    if not isinstance(reason, str | None):
        raise InputError(f"{FILE}: {REASON} must be text that says why the design failed, or None.")
    metrics = {}
    for name, value in given.items():
        if not (isinstance(name, str) and name.isidentifier()) or name == GENERATION:
            raise InputError(f"{FILE}: {name!r} cannot name a metric. Use a name such as lift_m.")
        value = value.item() if isinstance(value, np.generic) else value
        if not isinstance(value, int | float | None):
            raise InputError(f"{FILE}: {name} is a {type(value).__name__}. Make it one number.")
        metrics[name] = None if isinstance(value, float) and not math.isfinite(value) else value
    return Score(metrics, reason or None)
