"""Under `params.law=robust`, adds robust.py's torque to the PID's, unless the target jumps."""

from robust import RATE_HZ, Law  # type: ignore[import-not-found]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PARAMETERS = {"law": "pid"}
CHANNELS = {"robust": ""}  # 1 while the robust law acts, and 0 while the PID is alone

# Only feedback keeps the law stable, and a drive at its limit gives none, so it stops short.
MOST_TORQUE = 18.0  # N·m
_MOST_SPEED_CHANGE = 0.25  # rad/s in a step; the law's gains would turn more into a kick
_MOST_MISSED_STEPS = 10
_SETTLING_STEPS = 4  # after a pause, an old angle stands beside a target that has moved on
_CALM_ERROR, _CALM_RATE, _CALM_STEPS = 0.005, 0.2, 100  # rad, rad/s, and for how long


class Target:
    """How fast the target moves, whoever sets it."""

    def __init__(self, position: float) -> None:
        self.position, self.speed, self.is_smooth = position, 0.0, True
        self._last_steps = 1

    def follow(self, position: float, steps: int) -> None:
        # The target that a controller reads is the last tick's, so a pause shows in it a step late.
        steps, self._last_steps = self._last_steps, steps
        speed = (position - self.position) * RATE_HZ / steps
        self.is_smooth = abs(speed - self.speed) < _MOST_SPEED_CHANGE * steps
        self.position, self.speed = position, speed


class Controller:
    def __init__(self, robot: "Any") -> None:
        self._robot = robot
        self._is_wanted = robot.params["law"] == "robust"
        self._law = Law()
        self._last_tick, self._settled_tick = -1, 0
        self._error = self._rate = 0.0
        self._steps_to_wait = 1  # a joint that is calm at arming need not prove it for long
        self._torque = {"motor": 0.0}  # kept, since making one takes long
        robot.log(robust=0)

    def step(self, state: "Any", tick: int, dt: float) -> None:
        if not self._is_wanted:
            return
        if not tick:
            if round(1 / dt) != RATE_HZ:
                raise ValueError(
                    f"the robust law needs rate_hz and controller.rate_hz of {RATE_HZ}"
                )
            self._target = Target(state["motor.target"])
        target, steps, self._last_tick = self._target, tick - self._last_tick, tick
        target.follow(state["motor.target"], steps)
        if steps > 1 and target.speed:
            self._settled_tick = tick + _SETTLING_STEPS
        if tick >= self._settled_tick:
            self._error = target.position - state["motor.position"]
            self._rate = target.speed - state["motor.velocity"]
        if self._steps_to_wait:
            self._wait()
        else:
            self._act(steps)

    def _act(self, steps: int) -> None:
        torque = 0.0
        for _ in range(min(steps, _MOST_MISSED_STEPS)):  # the filters keep time through a pause
            torque = self._law.step(self._error, self._rate)
        if not self._target.is_smooth or abs(torque) > MOST_TORQUE:
            self._law.forget()
            torque, self._steps_to_wait = 0.0, _CALM_STEPS
            self._robot.log(robust=0)
        self._torque["motor"] = torque
        self._robot.move(feedforward=self._torque)

    def _wait(self) -> None:
        is_calm = abs(self._error) < _CALM_ERROR and abs(self._rate) < _CALM_RATE
        is_ready = is_calm and self._target.is_smooth
        self._steps_to_wait = self._steps_to_wait - 1 if is_ready else _CALM_STEPS
        if not self._steps_to_wait:
            self._robot.log(robust=1)
