"""The chain's mechanics as a CasADi function, for any links.

q = (x, z, pitch, hip, spine, shoulder): the rear foot's position, the rear link's angle and the
joints. It is the start of the MuJoCo model's qpos. v is its rate.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from torklet_robots.climber.model import FRONT_FOOT_KG, LINKS, REAR_FOOT_KG, Link

GRAVITY = 9.81  # m/s²


class Mechanics(NamedTuple):
    points: Any  # 2 × 5: the rear foot, the three joints and the front foot
    feet_jacobian: Any  # 4 × 6: front x and z, then rear x and z
    mass: Any
    centre: Any
    centre_jacobian: Any
    angular_momentum: Any  # about the centre of mass, around y
    inertia: Any  # the mass matrix
    bias: Any  # gravity's and the velocities' share of the generalised force


def mechanics(q: Any, v: Any, links: Any) -> Mechanics:
    """Takes numbers or symbols. `links` is a 4 × 5 matrix, with a `Link` in each row."""
    return Mechanics(*_function()(q, v, links))


def as_matrix(links: Sequence[Link]) -> Any:
    return ca.DM(np.array(links))


def moment(arm: Any, force: Any) -> Any:
    """Around y, for (x, z) vectors."""
    return arm[1] * force[0] - arm[0] * force[1]


@cache
def _function() -> Any:
    symbols: Any = ca.SX.sym  # they stand where floats do, which CasADi's types do not allow
    q, v = symbols("q", 6), symbols("v", 6)
    links = symbols("links", len(LINKS), len(Link._fields))
    points, angle, spin = [q[:2]], 0, 0
    parts = []  # (mass, position, inertia, spin)
    for index in range(len(LINKS)):
        link = Link(*(links[index, field] for field in range(len(Link._fields))))
        angle, spin = angle + q[2 + index], spin + v[2 + index]
        along = ca.vertcat(ca.sin(angle), ca.cos(angle))
        normal = ca.vertcat(ca.cos(angle), -ca.sin(angle))
        place = points[-1] + link.along_m * along + link.normal_m * normal
        parts.append((link.mass_kg, place, link.inertia_kg_m2, spin))
        points.append(points[-1] + link.length_m * along)
    parts += [(REAR_FOOT_KG, points[0], 0, 0), (FRONT_FOOT_KG, points[-1], 0, 0)]

    mass = sum(part[0] for part in parts)
    centre: Any = sum(part[0] * part[1] for part in parts) / mass
    kinetic: Any = 0
    angular_momentum: Any = 0
    for part_mass, place, inertia, spin in parts:
        velocity = ca.jtimes(place, q, v)
        kinetic += (part_mass * ca.sumsqr(velocity) + inertia * spin**2) / 2
        angular_momentum += part_mass * moment(place - centre, velocity) + inertia * spin
    momenta = ca.gradient(kinetic, v)
    outputs = Mechanics(
        points=ca.horzcat(*points),
        feet_jacobian=ca.jacobian(ca.vertcat(points[-1], points[0]), q),
        mass=mass,
        centre=centre,
        centre_jacobian=ca.jacobian(centre, q),
        angular_momentum=angular_momentum,
        inertia=ca.jacobian(momenta, v),
        bias=ca.jtimes(momenta, q, v) - ca.gradient(kinetic - mass * GRAVITY * centre[1], q),
    )
    return ca.Function("mechanics", [q, v, links], list(outputs), {"cse": True})
