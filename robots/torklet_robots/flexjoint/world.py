"""The disturbances, and the position of the tip, which no sensor measures."""

from collections.abc import Callable, Mapping
from typing import Any

CHANNELS = {"tip": "m", "disturbance": "N·m"}


def attach(model: Any, data: Any, params: Mapping[str, float]) -> Callable[[float], list[float]]:
    levers_m = [0.0] + [params[f"l{at}"] / params["gear_ratio"] for at in (1, 2, 3)]
    torques = (params["motor_torque"], 0.0, 0.0, params["tip_torque"])

    def step(time_s: float) -> list[float]:
        if time_s >= params["step_s"]:
            data.qfrc_applied[:] = torques
        return [float(data.qpos @ levers_m), float(data.qfrc_applied[3])]

    return step
