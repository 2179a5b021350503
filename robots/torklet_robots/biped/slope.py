"""The ground's slope, from the IMU and the legs: a sole that bears weight lies on it."""

from legs import SIDES  # type: ignore[import-not-found]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FEET = [
    (
        f"sensors.{side}_toe",
        f"sensors.{side}_heel",
        f"{side}_hip_pitch.position",
        f"{side}_knee.position",
        f"{side}_ankle_pitch.position",
    )
    for side in SIDES
]
_LEAST_LOAD_N = 15.0  # of a weight of 52


def under_feet(state: "Any", pitch: float) -> "float | None":
    """Each sole's slope, weighted by its load. None if the feet bear too little to tell."""
    total_n = weighted = 0.0
    for toe, heel, hip, knee, ankle in _FEET:
        load_n = state[toe] + state[heel]
        if load_n > _LEAST_LOAD_N:
            total_n += load_n
            weighted -= load_n * (pitch + state[hip] + state[knee] + state[ankle])
    return weighted / total_n if total_n else None
