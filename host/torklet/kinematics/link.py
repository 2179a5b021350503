"""One row of a Denavit-Hartenberg table, with the body and the drive that belong to it."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from torklet.errors import InputError
from torklet.kinematics.poses import Array

_SIGNED = ("theta", "d", "a", "alpha")
_UNSIGNED = ("mass", "rotor_inertia", "damping", "friction", "max_effort", "max_speed")


@dataclass(frozen=True)
class Link:
    """Its frame follows the last by Rz(theta) Tz(d) Tx(a) Rx(alpha). All units are SI.

    The joint's position adds to `theta`, or to `d` if it is a slide. `com` and `inertia` are in
    the link's own frame. `inertia` is about the centre of mass: three moments, or a 3×3 matrix.
    """

    name: str  # of the joint
    _: KW_ONLY
    theta: float = 0.0
    d: float = 0.0
    a: float = 0.0
    alpha: float = 0.0
    slide: bool = False
    mass: float = 0.0
    com: Sequence[float] = (0.0, 0.0, 0.0)
    inertia: Sequence[float] | Sequence[Sequence[float]] = (0.0, 0.0, 0.0)
    range: tuple[float, float] | None = None
    max_effort: float | None = None
    max_speed: float | None = None
    rotor_inertia: float = 0.0  # as the joint feels it
    damping: float = 0.0  # viscous friction
    friction: float = 0.0  # Coulomb friction

    def __post_init__(self) -> None:
        for key in _SIGNED + _UNSIGNED:
            if (value := getattr(self, key)) is not None:
                self._require(math.isfinite(value), f"{key} must be finite")
                self._require(key in _SIGNED or value >= 0, f"{key} cannot be negative")
        com, inertia = np.asarray(self.com, float), np.asarray(self.inertia, float)
        self._require(com.shape == (3,) and np.isfinite(com).all(), "com must be [x, y, z]")
        self._require(
            inertia.shape in ((3,), (3, 3))
            and np.allclose(inertia, inertia.T)
            and np.linalg.eigvalsh(inertia_matrix(self))[0] >= -1e-12,
            "inertia must be three moments or a symmetric 3×3 matrix, with no negative moment",
        )
        self._require(
            self.range is None or (len(self.range) == 2 and self.range[0] < self.range[1]),
            "range must be (lowest, highest)",
        )

    def _require(self, is_met: object, rule: str) -> None:
        if not is_met:
            raise InputError(f"Link {self.name}: {rule}.")


def inertia_matrix(link: Link) -> Array:
    inertia = np.array(link.inertia, float)
    return np.diag(inertia) if inertia.ndim == 1 else inertia


def zero_pose(link: Link) -> Array:
    """The link's frame in the one before it, with its joint at zero."""
    ct, st = math.cos(link.theta), math.sin(link.theta)
    ca, sa = math.cos(link.alpha), math.sin(link.alpha)
    return np.array(
        [
            [ct, -st * ca, st * sa, link.a * ct],
            [st, ct * ca, -ct * sa, link.a * st],
            [0.0, sa, ca, link.d],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )
