"""The table's surface, a spring with Coulomb friction, and the flange's true position."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

CHANNELS = {"contact_force": "N", "flange.x": "m", "flange.y": "m", "flange.z": "m"}

STIFFNESS_N_M = 20_000.0
FRICTION = 0.2
_CREEP_M_S = 0.002  # below this speed friction fades, so that it does not chatter at rest


def attach(model: Any, data: Any, params: Mapping[str, Any]) -> Callable[[float], Sequence[float]]:
    tool = data.body("tool")
    position, push = tool.xpos, tool.xfrc_applied
    if params["law"] != "hybrid":
        return lambda time_s: [0.0, *position.tolist()]

    table, step_s = model.geom("table"), model.opt.timestep
    left, near, _ = (table.pos - table.size).tolist()
    right, far, top = (table.pos + table.size).tolist()
    last = position[:2].tolist()

    def step(time_s: float) -> Sequence[float]:
        x, y, z = position.tolist()
        vx, vy = (x - last[0]) / step_s, (y - last[1]) / step_s
        last[:] = x, y
        is_over = left < x < right and near < y < far
        normal = STIFFNESS_N_M * max(0.0, top - z) * is_over
        drag = FRICTION * normal / math.hypot(vx, vy, _CREEP_M_S)
        push[:3] = -drag * vx, -drag * vy, normal
        return normal, x, y, z

    return step
