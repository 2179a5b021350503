"""Finds the parameters that best predict some windows, and how well those pin each one down."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from scipy import optimize

from torklet.fitting.dynamics import LONGEST_DELAY_S, Parameters, Rollout
from torklet.fitting.recordings import Floats

NAMES = Parameters._fields

_POPULATION_PER_PARAMETER = 8
_GENERATIONS = 30
_REFINEMENTS = 25
_PROBE = 0.01  # for slopes: wide enough to step over the kinks of dry friction
_REACH = 100  # a parameter stays within this factor of its scale
_MOST_LOAD_FRICTION = 0.9
_MAY_BE_ZERO = np.isin(NAMES, ("damping", "friction", "load_friction", "delay_s"))
_KNEE = 0.05


class Solution(NamedTuple):
    values: Parameters
    rms: float


class Search:
    """It moves in asinh(value / knee): by ratios, except near 0, which some may reach."""

    def __init__(self, rollout: Rollout, scale: Parameters) -> None:
        self._rollout = rollout
        self._knee = np.multiply(scale, np.where(_MAY_BE_ZERO, _KNEE, 1 / _REACH))
        most = Parameters(*np.multiply(scale, _REACH))._replace(
            load_friction=_MOST_LOAD_FRICTION, delay_s=LONGEST_DELAY_S
        )
        self._lower = np.where(_MAY_BE_ZERO, 0, np.arcsinh(1))
        self._upper = self._encode(most)

    def explore(self, start: Parameters, held: Mapping[str, float]) -> Parameters:
        """Dry friction and saturation make many valleys. This picks one."""
        place, free = self._start(start, held)
        found = optimize.differential_evolution(
            lambda columns: np.log(np.mean(self._errors(place, free, columns.T) ** 2, 1) + 1e-30),
            optimize.Bounds(self._lower[free], self._upper[free]),
            x0=place[free],
            popsize=_POPULATION_PER_PARAMETER,
            maxiter=_GENERATIONS,
            tol=0,
            seed=0,
            polish=False,
            vectorized=True,
            updating="deferred",
        )
        place[free] = found.x
        return self._decode(place, held)

    def refine(self, start: Parameters, held: Mapping[str, float]) -> Solution:
        place, free = self._start(start, held)
        found = optimize.least_squares(
            lambda point: self._errors(place, free, point[None])[0],
            place[free],
            self._slopes(place, free),
            (self._lower[free], self._upper[free]),
            ftol=1e-4,
            gtol=None,
            max_nfev=_REFINEMENTS,
        )
        place[free] = found.x
        return Solution(self._decode(place, held), float(np.sqrt(np.mean(found.fun**2))))

    def uncertainty(self, values: Parameters, held: Mapping[str, float]) -> dict[str, float]:
        """Standard errors. Neighbouring errors are alike, so they count as fewer samples."""
        place, free = self._start(values, held)
        errors = self._errors(place, free, place[None, free])[0]
        slopes = self._slopes(place, free)(place[free])
        correlation = np.fft.irfft(np.abs(np.fft.rfft(errors, 2 * len(errors))) ** 2)
        variance = 2 * correlation[: np.argmax(correlation <= 0) or None].sum() / len(errors)
        _, strengths, directions = np.linalg.svd(slopes, full_matrices=False)
        spread = np.sqrt(variance * ((directions.T / (strengths + 1e-12)) ** 2).sum(axis=1))
        spread *= (self._knee * np.cosh(place))[free]
        return {NAMES[index]: float(it) for index, it in zip(free, spread, strict=True)}

    def _start(self, start: Parameters, held: Mapping[str, float]) -> tuple[Floats, list[int]]:
        free = [index for index, name in enumerate(NAMES) if name not in held]
        place = self._encode(start._replace(**held))
        place[free] = place.clip(self._lower + _PROBE, self._upper - _PROBE)[free]
        return place, free

    def _errors(self, place: Floats, free: list[int], points: Floats) -> Floats:
        places = np.tile(place, (len(points), 1))
        places[:, free] = points
        return self._rollout.errors(self._knee * np.sinh(places))

    def _slopes(self, place: Floats, free: list[int]) -> Callable[[Floats], Floats]:
        def at(point: Floats) -> Floats:
            probes = _PROBE * np.eye(len(free))
            above = np.minimum(point + probes, self._upper[free])
            below = np.maximum(point - probes, self._lower[free])
            higher, lower = np.split(self._errors(place, free, np.vstack([above, below])), 2)
            slopes: Floats = (higher - lower).T / np.diag(above - below)
            return slopes

        return at

    def _encode(self, values: Parameters) -> Floats:
        return np.arcsinh(np.divide(values, self._knee))

    def _decode(self, place: Floats, held: Mapping[str, float]) -> Parameters:
        return Parameters(*(self._knee * np.sinh(place)).tolist())._replace(**held)
