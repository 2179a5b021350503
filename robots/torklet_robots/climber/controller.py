"""A robot that starts on the ground leaps onto the wall before it climbs. It reads no sensor."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PARAMETERS = {"start": "wall"}

# The climb takes over during the rest that ends leap.csv. If the leap were left to end, the host
# could see an idle board and end the run.
LEAP_S = 1.1


class Controller:
    def __init__(self, robot: "Any") -> None:
        self.robot = robot
        self.is_on_ground = robot.params["start"] == "ground"
        self.climb_tick = 0  # none is due

    def step(self, state: "Any", tick: int, dt: float) -> None:
        if self.is_on_ground and self.robot.is_playing():
            self.robot.play("leap")
            self.is_on_ground, self.climb_tick = False, tick + round(LEAP_S / dt)
        elif 0 < self.climb_tick <= tick:
            self.robot.play("climb")
            self.climb_tick = 0
