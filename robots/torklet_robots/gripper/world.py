"""The arm that carries the gripper, and the truth about the grasp.

The arm sets the plate's edge on the table. Once the thumb has pressed on the tab for a while, it
rises, and only friction can bring the weight along.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import mujoco
import numpy as np

CHANNELS = {"grasp_force": "N", "slip": "m", "table_force": "N", "load_height": "m"}

DESCENT_FROM_S, DESCENT_M = 1.0, 0.011  # 1 mm farther than the table lets it go
SQUEEZE_S, LIFT_M = 1.0, 0.04
MOVE_S = 1.0


def attach(model: Any, data: Any, params: Mapping[str, Any]) -> Callable[[float], Sequence[float]]:
    pad, tab, tube = (model.geom(name).id for name in ("pad", "tab", "tube"))
    arm = model.joint("arm")
    spring_end = arm.qpos_spring
    sag_m = -model.body("base").subtreemass[0] * model.opt.gravity[2] / arm.stiffness[0]
    tab_at, palm_at = data.body("tab").xpos, data.body("palm").xpos
    wrench = np.zeros(6)
    lift_from_s, gripped_at = math.inf, None
    spring_end[0] = -sag_m

    def step(time_s: float) -> Sequence[float]:
        nonlocal lift_from_s, gripped_at
        grasp_force = table_force = 0.0
        for index, geoms in enumerate(data.contact.geom.tolist()):
            if pad in geoms and tab in geoms:
                mujoco.mj_contactForce(model, data, index, wrench)
                grasp_force += wrench[0]
            elif tube in geoms:
                mujoco.mj_contactForce(model, data, index, wrench)
                table_force += wrench[0]

        # The tab's place on the plate, from the moment that the pad first touches it.
        place = (tab_at - palm_at).tolist()[1:]
        if gripped_at is None and grasp_force:
            lift_from_s, gripped_at = time_s + SQUEEZE_S, place
        slip = math.dist(place, gripped_at or place)

        down_m = DESCENT_M * _eased(time_s - DESCENT_FROM_S) - LIFT_M * _eased(time_s - lift_from_s)
        spring_end[0] = down_m - sag_m
        return grasp_force, slip, table_force, tab_at[2]

    return step


def _eased(since_s: float) -> float:
    share = min(max(since_s / MOVE_S, 0.0), 1.0)
    return share * share * (3 - 2 * share)
