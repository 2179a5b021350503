"""The values that a study gives its keys."""

import itertools
import math
from collections.abc import Iterable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from torklet.errors import InputError
from torklet.robot.file import parse_override

MOST_DESIGNS = 100_000

Design = dict[str, Any]  # keys of robot.toml, and their values

_ROUNDING = Decimal("1e-9")  # of a step: STOP may itself be the result of float arithmetic


def grid(vary: Mapping[str, str | Iterable[Any]]) -> list[Design]:
    """Every combination, with the last key changing fastest."""
    _check_keys(vary)
    axes = [_axis(key, given) for key, given in vary.items()]
    check_count(math.prod(map(len, axes)))
    return [dict(zip(vary, values, strict=True)) for values in itertools.product(*axes)]


def bounds(vary: Mapping[str, str | Iterable[float]]) -> dict[str, tuple[float, float]]:
    _check_keys(vary)
    found = {}
    for key, given in vary.items():
        try:
            low, high = map(float, given.split(":") if isinstance(given, str) else given)
        except (TypeError, ValueError):
            low = high = math.nan
        if not 0 < high - low < math.inf:
            raise InputError(f"Cannot search {key} in {given}. Give LOW:HIGH, the lower first.")
        found[key] = low, high
    return found


def check_count(designs: int) -> None:
    if designs > MOST_DESIGNS:
        raise InputError(
            f"That is over {MOST_DESIGNS:,} designs, and each is a simulation. Ask for fewer."
        )


def _check_keys(vary: object) -> None:
    if not (isinstance(vary, Mapping) and vary and all(isinstance(key, str) for key in vary)):
        raise InputError('Name the keys to vary, as in {"joints.arm.kp": [4, 12]}.')


def _axis(key: str, given: str | Iterable[Any]) -> list[Any]:
    if isinstance(given, str) and ":" in given:
        return _steps(key, given)
    if isinstance(given, str):
        given = _listed(key, given)
    if not isinstance(given, Iterable):
        raise InputError(f"Cannot vary {key} over {given!r}. Give a list, or START:STOP:STEP.")
    values = [
        value.item() if isinstance(value, np.generic) else value
        for value in itertools.islice(given, MOST_DESIGNS + 1)
    ]
    if not values or not all(map(_is_plain, values)):
        raise InputError(f"Cannot vary {key}: give it finite numbers, words, or true and false.")
    return list(dict.fromkeys(values))


def _listed(key: str, text: str) -> list[Any]:
    """Values between commas, with or without brackets around them all."""
    items = text.strip().removeprefix("[").removesuffix("]")
    if "[" in items or "]" in items:
        raise InputError(f"Cannot vary {key} over {text}: each value is one number or word.")
    return [parse_override(f"value={item}")[1] for item in items.split(",") if item.strip()]


def _is_plain(value: object) -> bool:
    return isinstance(value, str | int) or (isinstance(value, Real) and math.isfinite(value))


def _steps(key: str, text: str) -> list[Any]:
    """Counted in decimal, so that each value is the one that a person would type."""
    try:
        start, stop, step = numbers = [Decimal(part) for part in text.split(":")]
        is_finite = all(math.isfinite(number) for number in numbers)
        steps = (stop - start) / step if is_finite else Decimal(-1)
    except (ValueError, ArithmeticError):
        steps = Decimal(-1)
    if steps < 0:
        raise InputError(
            f"Cannot vary {key} over {text}. Give START:STOP:STEP, as in 0.02:0.06:0.01,"
            " with a step that leads from START to STOP."
        )
    count = int(min(steps + _ROUNDING, Decimal(MOST_DESIGNS))) + 1
    check_count(count)
    kind = int if "." not in text and start == int(start) and step == int(step) else float
    return [kind(start + index * step) for index in range(count)]
