"""A push on the torso, and the true slope under it."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

CHANNELS = {"slope": "rad", "push": "N"}

PUSH_S = 0.1


def attach(model: Any, data: Any, params: Mapping[str, Any]) -> Callable[[float], Sequence[float]]:
    torso = data.body("torso")
    place, force = torso.xpos, torso.xfrc_applied
    slope, start_m = math.radians(params["slope_deg"]), params["ramp_start"] or -math.inf
    push_n, from_s = params["push_n"], params["push_at_s"]
    towards = math.radians(params["push_deg"])

    def step(time_s: float) -> Sequence[float]:
        now_n = push_n if from_s <= time_s < from_s + PUSH_S else 0.0
        if push_n:
            force[:2] = now_n * math.cos(towards), now_n * math.sin(towards)
        return slope if place[0] >= start_m else 0.0, now_n

    return step
