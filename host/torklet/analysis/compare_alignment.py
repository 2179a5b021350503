"""Finds the shift in time that lays one recording over another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.signal import correlate, find_peaks

Floats = NDArray[np.float64]

_MOST_SAMPLES = 400_000
_LEAST_OVERLAP = 0.5  # of the shorter recording
_LEAST_MOTION = 0.05  # the share of a signal's usual variance that an overlap must have to count
_AS_GOOD = 1.25  # a misfit within this factor of the best is no evidence against a shift
_MISFIT_FLOOR = 1e-4
_GAP_STEPS = 5


@dataclass(frozen=True, eq=False)
class Signal:
    """A column's filled cells."""

    times_s: Floats
    values: Floats

    @property
    def step_s(self) -> float:
        return float(np.median(np.diff(self.times_s)))

    def at(self, times_s: Floats) -> Floats:
        """Interpolated; NaN beyond the ends and inside gaps."""
        times_s = np.round(times_s, 9)
        own_s = np.round(self.times_s, 9)
        after = np.searchsorted(own_s, times_s).clip(1, len(own_s) - 1)
        before_s, after_s = own_s[after - 1], own_s[after]
        inside = (before_s < times_s) & (times_s < after_s)
        values = np.interp(times_s, own_s, self.values, np.nan, np.nan)
        return np.where(inside & (after_s - before_s > _GAP_STEPS * self.step_s), np.nan, values)


@dataclass(frozen=True)
class Alignment:
    offset_s: float  # added to the second recording's times
    agreement: float  # 1 if the two then differ only by a constant, 0 if they are unrelated
    rival_s: float | None  # another offset that fits as well, as when the motion repeats


def align(pairs: Sequence[tuple[Signal, Signal]]) -> Alignment | None:
    """Of the offsets that fit best, the one that starts both most nearly together.

    None if nothing moves.
    """
    sides = list(zip(*pairs, strict=True))
    starts_s = [min(it.times_s[0] for it in side) for side in sides]
    spans_s = [max(it.times_s[-1] for it in side) for side in sides] - np.array(starts_s)
    step_s = max(min(it.step_s for pair in pairs for it in pair), spans_s.max() / _MOST_SAMPLES)
    first_s, second_s = (
        start_s + step_s * np.arange(int(span_s / step_s) + 1)
        for start_s, span_s in zip(starts_s, spans_s, strict=True)
    )
    scores = sum(_agreement(a.at(first_s), b.at(second_s)) for a, b in pairs) / len(pairs)
    scores = np.pad(scores, 1)
    peaks = find_peaks(scores, height=1e-6, prominence=0.2 * np.max(scores))[0]
    if not len(peaks):
        return None
    before, top, after = scores[peaks - 1], scores[peaks], scores[peaks + 1]
    # The summit of a parabola through each peak, unless it stands at the edge of the search.
    bend = np.minimum(before - 2 * top + after, -1e-15)
    shifts = np.where((before != 0) & (after != 0), (before - after) / (2 * bend), 0)
    misfits = (1 - top + (before - after) * shifts / 4).clip(min=0)
    lags_s = (peaks + shifts - len(second_s)) * step_s
    good = np.flatnonzero(misfits <= _AS_GOOD * misfits.min() + _MISFIT_FLOOR)
    best, *rivals = good[np.argsort(np.abs(lags_s[good]))]
    offsets_s = lags_s + starts_s[0] - starts_s[1]
    return Alignment(offsets_s[best], 1 - misfits[best], offsets_s[rivals[0]] if rivals else None)


def _agreement(first: Floats, second: Floats) -> Floats:
    """For each lag, twice the covariance over the sum of the variances, where the two overlap.

    Unlike Pearson's correlation, this tells the swings of a decaying motion apart by their size.
    """
    has_a, has_b = (~np.isnan(first)).astype(float), (~np.isnan(second)).astype(float)
    a, b = np.nan_to_num(first - np.nanmean(first)), np.nan_to_num(second - np.nanmean(second))
    counts = np.rint(correlate(has_a, has_b, method="fft"))

    def mean(left: Floats, right: Floats) -> Floats:
        return np.asarray(correlate(left, right, method="fft") / counts.clip(min=1))

    mean_a, mean_b = mean(a, has_b), mean(has_a, b)
    variances = mean(a * a, has_b) - mean_a**2 + mean(has_a, b * b) - mean_b**2
    usual = min(np.nanvar(first), np.nanvar(second))
    telling = (counts >= _LEAST_OVERLAP * counts.max()) & (variances > _LEAST_MOTION * usual)
    scores = np.zeros(len(counts))
    return np.divide(2 * (mean(a, b) - mean_a * mean_b), variances, out=scores, where=telling)
