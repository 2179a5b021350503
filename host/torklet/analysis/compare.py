"""Lays two recordings over each other, and measures how they differ."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from torklet.analysis.compare_alignment import Alignment, Floats, Signal, align
from torklet.analysis.compare_columns import Pair, read_pairs
from torklet.errors import InputError
from torklet.tables import TableOptions

_WRAPPING = (".roll", ".yaw")
_MOST_GUIDES = 12
_POOR_AGREEMENT = 0.7
_CLEARLY_BETTER = 0.5  # as a share of the misfit


@dataclass(frozen=True, eq=False)
class Difference:
    """`errors` is the second less the first, at `times_s` on the first's clock."""

    name: str
    unit: str
    first: Signal
    second: Signal  # shifted in time, and by `origin`
    times_s: Floats
    errors: Floats
    origin: float  # taken off the second

    @property
    def rms(self) -> float:
        return float(np.sqrt(np.mean(self.errors**2)))

    @property
    def largest(self) -> float:
        return float(np.abs(self.errors).max())

    @property
    def bias(self) -> float:
        return float(self.errors.mean())


@dataclass(frozen=True, eq=False)
class Comparison:
    offset_s: float  # added to the second's times
    basis: str  # where the offset came from
    differences: list[Difference]
    notes: list[str]


def compare(
    first: Path,
    second: Path,
    options: TableOptions | None = None,
    offset_s: float | None = None,
    zero: bool = False,
) -> Comparison:
    """Each is a log or a table. With `zero`, each column's mean difference is taken off."""
    if offset_s is not None and not math.isfinite(offset_s):
        raise InputError(f"--offset {offset_s} is no time. Give seconds, such as 1.5.")
    pairs = read_pairs(first, second, options or TableOptions())
    notes: list[str] = []
    basis = "as given"
    if offset_s is None:
        guides = _guides(pairs)
        if found := align([(it.first, it.second) for it in guides]) if guides else None:
            others = f" and {len(guides) - 1} more" if guides[1:] else ""
            offset_s = found.offset_s
            basis = f"by {guides[0].name}{others}, with agreement {found.agreement:.3f}"
        else:
            offset_s = pairs[0].first.times_s[0] - pairs[0].second.times_s[0]
            basis = "start to start, as no motion is common to both"
        notes += _doubts(found, guides)
    differences = [it for pair in pairs if (it := _difference(pair, offset_s, zero))]
    if not differences:
        a_s, b_s = pairs[0].first.times_s, pairs[0].second.times_s
        raise InputError(
            f"With an offset of {offset_s:g} s, the two have no time in common. --offset is added"
            f" to the times of {second}: give one from {a_s[0] - b_s[-1]:g}"
            f" to {a_s[-1] - b_s[0]:g}."
        )
    mapped = {it.name for it in pairs if it.mapping}
    notes += [
        f"{it.name} differs mostly by a constant. If the origins differ, add --zero."
        for it in differences
        if it.name in mapped and abs(it.bias) > 0.9 * it.rms
    ]
    if assumed := [it for it in pairs if it.is_unit_assumed]:
        more = f", and likewise {len(assumed) - 1} more" if assumed[1:] else ""
        notes.append(
            f"Only one file gives a unit for {assumed[0].name}. Took both as {assumed[0].unit}"
            f"{more}; --unit says otherwise."
        )
    return Comparison(offset_s, basis, differences, notes)


def _guides(pairs: list[Pair]) -> list[Pair]:
    """What to align by. Targets come first, so that a late response counts as an error."""
    moving = [it for it in pairs if np.ptp(it.first.values) and np.ptp(it.second.values)]
    targets = [it for it in moving if it.name.endswith(".target")]
    mapped = [it for it in moving if it.mapping]
    positions = [it for it in moving if it.name.endswith(".position")]
    return (targets or mapped or positions or moving)[:_MOST_GUIDES]


def _doubts(found: Alignment | None, guides: list[Pair]) -> Iterator[str]:
    if found and found.rival_s is not None:
        yield (
            f"The motion repeats: an offset of {found.rival_s:+.3f} s fits as well. Took the one"
            " that starts both most nearly together; --offset S chooses another."
        )
    if found and found.agreement < _POOR_AGREEMENT:
        yield "The two agree poorly, so the offset may be wrong. Give it with --offset S."
    for pair in guides:
        if pair.mapping:
            kept = align([(pair.first, pair.second)])
            turned = align([(pair.first, replace(pair.second, values=-pair.second.values))])
            misfit = 1 - kept.agreement if kept else 1
            if turned and 1 - turned.agreement < _CLEARLY_BETTER * misfit - 1e-4:
                new, old = pair.mapping
                old = old[1:] if old.startswith("-") else f"-{old}"
                yield f"{new} agrees better with the other sign: --column {new}={old}"


def _difference(pair: Pair, offset_s: float, zero: bool) -> Difference | None:
    """Measured at the samples of the sparser, between which the other is the better guess."""
    first, second = pair.first, replace(pair.second, times_s=pair.second.times_s + offset_s)
    wraps = pair.unit == "rad" and pair.name.endswith(_WRAPPING)
    if wraps:
        first, second = (replace(it, values=np.unwrap(it.values)) for it in (first, second))
    times_s = max(first, second, key=lambda it: it.step_s).times_s
    errors = second.at(times_s) - first.at(times_s)
    shared = ~np.isnan(errors)
    if not shared.any():
        return None
    errors = errors[shared]
    if wraps:
        turns_rad = 2 * np.pi * np.round(errors[0] / (2 * np.pi))
        errors, second = errors - turns_rad, replace(second, values=second.values - turns_rad)
    origin = float(errors.mean()) if zero else 0.0
    second = replace(second, values=second.values - origin)
    return Difference(pair.name, pair.unit, first, second, times_s[shared], errors - origin, origin)
