"""The sums behind calibration. Each row of an array is one reading."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from torklet.bundle.attitude import GRAVITY_M_S2

Floats = NDArray[np.float64]

STRETCHES = 6
_PATCHES = 32


@dataclass(frozen=True)
class Ellipsoid:
    """`matrix @ (reading - offset)` lies on a sphere of `radius`."""

    offset: Floats
    matrix: Floats
    radius: float

    def corrected(self, readings: Floats) -> Floats:
        return (readings - self.offset) @ self.matrix.T

    def errors(self, readings: Floats) -> Floats:
        return np.asarray(np.linalg.norm(self.corrected(readings), axis=1) - self.radius)

    def residual(self, readings: Floats) -> float:
        return float(np.sqrt(np.mean(self.errors(readings) ** 2)))


def stretch_means(readings: Floats) -> Floats:
    return np.array([stretch.mean(axis=0) for stretch in np.array_split(readings, STRETCHES)])


def wander(readings: Floats) -> float:
    """How far the readings moved, with their noise averaged away."""
    return float(np.ptp(stretch_means(readings), axis=0).max(initial=0))


def directions(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12))


def fit_gravity(forces: Floats) -> Ellipsoid:
    """An offset and a scale for each axis, from still poses."""

    def ellipsoid(unknowns: Floats) -> Ellipsoid:
        return Ellipsoid(unknowns[:3], np.diag(unknowns[3:]), GRAVITY_M_S2)

    return ellipsoid(least_squares(lambda x: ellipsoid(x).errors(forces), [0, 0, 0, 1, 1, 1]).x)


def error_gain(forces: Floats) -> float:
    """How much `fit_gravity` would magnify an error in these poses. Six faces give 0.71."""
    up = directions(forces)
    slopes = np.hstack([up, up**2])  # of the errors, by offset and by scale
    return float(np.linalg.eigvalsh(slopes.T @ slopes)[0].clip(1e-12) ** -0.5)


def fit_sphere(fields: Floats) -> Ellipsoid:
    """Hard iron alone. It is linear, so it gives an answer however few the directions."""
    mean = fields.mean(axis=0)
    spread = fields - mean
    centre = np.linalg.lstsq(2 * spread, (spread**2).sum(axis=1) - (spread**2).sum(axis=1).mean())[
        0
    ]
    radius = np.linalg.norm(spread - centre, axis=1).mean()
    return Ellipsoid(mean + centre, np.eye(3), float(radius))


def fit_iron(fields: Floats) -> Ellipsoid:
    """Hard and soft iron.

    Lengths tell neither a rotation nor the field's true strength, so the matrix is symmetric and
    keeps volumes.
    """
    sphere = fit_sphere(fields)
    patches = _patches(sphere.corrected(fields))
    weights = np.bincount(patches)[patches] ** -0.5  # a pose counts no more for being held long

    def ellipsoid(unknowns: Floats) -> Ellipsoid:
        xx, yy, xy, xz, yz = unknowns[4:]
        values, axes = np.linalg.eigh([[xx, xy, xz], [xy, yy, yz], [xz, yz, -xx - yy]])
        return Ellipsoid(unknowns[:3], axes * np.exp(values) @ axes.T, float(unknowns[3]))

    start = [*sphere.offset, sphere.radius, 0, 0, 0, 0, 0]
    return ellipsoid(least_squares(lambda x: weights * ellipsoid(x).errors(fields), start).x)


def coverage(vectors: Floats) -> float:
    """The share of all directions that the vectors point in."""
    return len(np.unique(_patches(vectors))) / _PATCHES


def _patches(vectors: Floats) -> NDArray[np.intp]:
    """For each vector, the nearest point of a Fibonacci lattice on the sphere."""
    steps = np.arange(_PATCHES)
    z, turn = 1 - (2 * steps + 1) / _PATCHES, steps * np.pi * (3 - 5**0.5)
    ring = np.sqrt(1 - z**2)
    return np.asarray((vectors @ [ring * np.cos(turn), ring * np.sin(turn), z]).argmax(axis=1))
