"""From the tool back to the joints."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from torklet.errors import InputError
from torklet.kinematics.poses import Array

TOLERANCE = 1e-11  # m and rad
_MOST_STEPS = 100
_RESTARTS = 20


def damped_least_squares(jacobian: ArrayLike, velocity: ArrayLike, damping: float) -> Array:
    """The joint speeds v that minimise |J v - velocity|² + damping² |v|².

    Even at a singularity, |v| is at most |velocity| / (2 damping).
    """
    if np.ndim(jacobian) != 2 or np.shape(velocity) != np.shape(jacobian)[:1]:
        raise InputError("The Jacobian must be a matrix, with a row for each part of the velocity.")
    left, gains, right = np.linalg.svd(np.asarray(jacobian, float), full_matrices=False)
    is_felt = gains > 1e-14 * gains[0]
    inverse = np.divide(gains, gains**2 + damping**2, out=np.zeros_like(gains), where=is_felt)
    return np.asarray((np.asarray(velocity, float) @ left * inverse) @ right)


def descend(
    error_at: Callable[[Array], Array],
    jacobian_at: Callable[[Array], Array],
    q: Array,
    bounds: Array,
) -> tuple[Array, float]:
    """Levenberg-Marquardt within `bounds`. Returns where it stopped, and the error left there."""
    q = q.clip(*bounds)
    error, caution = error_at(q), 0.3
    for _ in range(_MOST_STEPS):
        size = float(np.linalg.norm(error))
        if size < TOLERANCE or caution > 1e3:
            break
        tried = (q + damped_least_squares(jacobian_at(q), error, caution * size)).clip(*bounds)
        left = error_at(tried)
        if np.linalg.norm(left) < size:
            q, error, caution = tried, left, caution / 2
        else:
            caution *= 4
    return q, float(np.linalg.norm(error))


def starts(guess: Array, bounds: Array) -> Iterator[Array]:
    """The guess, and then the same scatter about it every time."""
    yield guess
    low, high = (guess - np.pi).clip(*bounds), (guess + np.pi).clip(*bounds)
    yield from np.random.default_rng(0).uniform(low, high, (_RESTARTS, len(guess)))
