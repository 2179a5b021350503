"""Where the feet and the centre of mass should be, seen from above. Nothing here reads a sensor.

Each step first moves the centre of pressure p to the stance foot, and then swings the other foot.
The body is a linear inverted pendulum, c'' = ω²(c - p). Its one solution that does not run away
chases the capture point, which is the future of p weighted by exp(-ωt): c' = ω(capture - c).
So a move of p that begins in t seconds and lasts D counts now by exp(-ωt) (1 - exp(-ωD)) / ωD.
"""

import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

STAND, SHIFT, LIFT, PLACE, TRANSFER = range(5)

FOOT_Y_M = 0.05
_LEAD_IN_S = 0.35  # the body must start to sway before the first step
_STEPS_AHEAD = 3  # the next counts for less than 1 %
_STEPS_TO_FULL_STRIDE = 3


class Gait:
    def __init__(self, params: "dict[str, Any]", steps: int) -> None:
        self.steps_left = steps  # those not yet put down. The last brings the feet together
        self.state = STAND
        self.stance = 0  # the left foot
        self.feet_x = [0.0, 0.0]
        self.lift = 0.0  # of the other foot, from 0 to 1
        self.x = self.y = 0.0  # of the centre of mass

        self.step_s, self._both_s = params["step_s"], params["step_s"] * params["both_feet"]
        self._omega = math.sqrt(9.81 / params["height"])
        self._press_y = FOOT_Y_M - params["inset"]
        self._clock_s = -_LEAD_IN_S
        self._stride_m = 0.0
        self._pressed = (0.0, 0.0)
        self._plan(0.0)
        if not steps:
            self._clock_s = self.step_s

    def advance(self, dt: float, stride_m: "Callable[[], float]") -> None:
        """`stride_m` is asked, as each step begins, for the length that the ground allows."""
        self._clock_s += dt
        if self._clock_s >= self.step_s and self.steps_left:
            self._clock_s -= self.step_s
            self.feet_x[1 - self.stance] = self._landing_x
            self.stance, self.steps_left = 1 - self.stance, self.steps_left - 1
            self._plan(stride_m())
        self._sway(dt)
        self._swing()

    def _plan(self, stride_m: float) -> None:
        """Choose where the swinging foot lands, and look ahead to the footholds after it."""
        most_m = self._stride_m + stride_m / _STEPS_TO_FULL_STRIDE
        self._stride_m = stride_m = min(stride_m, most_m)
        x, side = self.feet_x[self.stance], 1 - 2 * self.stance
        self._takeoff_x = self.feet_x[1 - self.stance]
        self._landing_x = x + stride_m if self.steps_left > 1 else x

        footholds = [self._pressed]
        for ahead in range(min(_STEPS_AHEAD, self.steps_left) + 1):
            if ahead == self.steps_left:
                footholds.append((footholds[-1][0], 0.0))
            else:
                footholds.append((x + ahead * stride_m, side * self._press_y))
                side = -side
        self._was_pressed, self._pressed = footholds[:2]

        both = self._omega * self._both_s
        weight, ahead_x, ahead_y = (1 - math.exp(-both)) / both, 0.0, 0.0
        for at in range(2, len(footholds)):
            weight *= math.exp(-self._omega * self.step_s)
            ahead_x += weight * (footholds[at][0] - footholds[at - 1][0])
            ahead_y += weight * (footholds[at][1] - footholds[at - 1][1])
        self._ahead = (
            ahead_x,
            ahead_y,
        )  # what later steps add to the capture point at this one's start

    def _sway(self, dt: float) -> None:
        omega, clock_s, both_s = self._omega, min(self._clock_s, self.step_s), self._both_s
        growth, moved = math.exp(omega * clock_s), 1.0  # how much of this step's move of p counts
        if clock_s < both_s:
            begun_s = max(clock_s, 0.0)
            to_come = math.exp(-omega * begun_s) - math.exp(-omega * both_s)
            moved = (begun_s + growth * to_come / omega) / both_s
        (from_x, from_y), (to_x, to_y) = self._was_pressed, self._pressed
        capture_x = from_x + moved * (to_x - from_x) + growth * self._ahead[0]
        capture_y = from_y + moved * (to_y - from_y) + growth * self._ahead[1]
        self.x += omega * dt * (capture_x - self.x)
        self.y += omega * dt * (capture_y - self.y)

    def _swing(self) -> None:
        """Both curves start and end at rest."""
        clock_s, both_s = self._clock_s, self._both_s
        self.lift = 0.0
        if clock_s < 0 or (not self.steps_left and clock_s >= both_s):
            self.state = STAND
        elif clock_s < both_s:
            self.state = TRANSFER if clock_s < both_s / 2 else SHIFT
        else:
            cosine = math.cos(math.pi * (clock_s - both_s) / (self.step_s - both_s))
            self.state = LIFT if cosine > 0 else PLACE
            self.lift = 1 - cosine * cosine
            travel_m = (self._landing_x - self._takeoff_x) * (1 - cosine) / 2
            self.feet_x[1 - self.stance] = self._takeoff_x + travel_m
