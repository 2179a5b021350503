"""A joint's zero, direction and range, found while the user moves it by hand."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from torklet.calibration.bench import Bench
from torklet.calibration.dialogue import ATTEMPTS, Refused, Skipped
from torklet.calibration.fitting import stretch_means, wander
from torklet.robot.joint import Joint

_HOLD_S = 0.4


@dataclass(frozen=True)
class Ruler:
    """The unit that people measure a joint in."""

    name: str
    size: float  # in rad or m
    least_move: float  # in rad or m: more than backlash, noise and a trembling hand

    @classmethod
    def of(cls, joint: Joint) -> "Ruler":
        if joint.type == "hinge":
            return cls("degrees", math.radians(1), least_move=0.05)
        return cls("mm", 0.001, least_move=0.002)


def calibrate_by_hand(bench: Bench, name: str) -> None:
    joint, key = bench.robot.settings.joints[name], f"joints.{name}"
    ruler, hand = Ruler.of(joint), _Hand(bench, name)
    role = "sensor" if joint.sensor else "actuator"
    device: Any = joint.sensor or joint.actuator
    is_wheel = joint.is_endless

    known = 0.0
    if is_wheel:
        bench.user.say("A wheel's positive direction is the one that rolls the robot forwards.")
        bench.user.proceed(f"Lift or support the robot so that the joint {name} can turn freely.")
    else:
        pose, usual = ("its home", joint.home.position) if joint.home else ("its zero", 0.0)
        known = ruler.size * bench.user.number(
            f"Hold the limp joint {name} at {pose}, or another known place."
            f" Where is it, in {ruler.name}?",
            usual / ruler.size,
        )
    start = hand.position()
    sign = hand.direction(start)

    is_reversed = device.reversed != (sign < 0)
    values: dict[str, Any] = {f"{key}.{role}.reversed": is_reversed}
    if joint.sensor and sign < 0:  # or a motor that agreed with its sensor would now run away
        values |= motor_direction(name, joint, is_right=False)
    if joint.feedback.count_at_zero is not None and not is_wheel:
        values[f"{key}.{role}.zero"] = _zero(device, start - sign * known)
    if not is_wheel:
        try:
            ends = [known + sign * (hand.end(which) - start) for which in ("lowest", "highest")]
        except Skipped:
            bench.user.say("The range stays as it is.")
        else:
            if ends[1] - ends[0] < ruler.least_move:
                raise Refused(
                    f"The highest position of {name} must lie on the positive side of its lowest."
                )
            lower, upper = joint.actuator.travel() or ends
            values[f"{key}.range"] = np.clip(ends, lower, upper)
    bench.user.say(f"Residual {hand.tremor:.5f} {joint.unit}: how much the held joint wavered.")
    bench.save(values)


def motor_direction(name: str, joint: Joint, is_right: bool) -> dict[str, Any]:
    """The actuator's `reversed`, by its key. A user's own driver has none."""
    is_reversed = getattr(joint.actuator, "reversed", None)
    if is_reversed is not None:
        return {f"joints.{name}.actuator.reversed": is_reversed == is_right}
    if is_right:
        return {}
    raise Refused(
        f"{name} runs backwards, and its actuator has no `reversed`. A positive effort must move"
        " it in its positive direction, and its sensor must count upwards then: change the sign in"
        " its driver, or the sensor's `reversed`."
    )


def _zero(device: Any, position_at_zero: float) -> float:
    """The device's own angle, which is `zero` ± its turning, when the joint is truly at 0."""
    turned = position_at_zero * math.tau / getattr(device, "travel_per_turn", math.tau)
    zero: float = device.zero + (-turned if device.reversed else turned)
    here, a_turn_on = (
        device.model_copy(update={"zero": angle}).feedback().count_at_zero
        for angle in (1.0, 1.0 + math.tau)
    )
    return zero % math.tau if math.isclose(here, a_turn_on) else zero  # a potentiometer has ends


class _Hand:
    """Positions as the board has them, which follow a sensor across its wrap."""

    def __init__(self, bench: Bench, name: str) -> None:
        self.tremor = 0.0
        self._bench = bench
        self._name = name
        self._least_move = Ruler.of(bench.robot.settings.joints[name]).least_move

    def position(self) -> float:
        bench = self._bench
        for attempt in range(ATTEMPTS):
            if attempt:
                bench.user.proceed(f"{self._name} moved. Hold it still there.")
            positions = bench.sample([f"{self._name}.position"], _HOLD_S)
            if wander(positions) < self._least_move / 2:
                self.tremor = max(self.tremor, float(stretch_means(positions).std()))
                return float(positions.mean())
        raise bench.refusal(f"{self._name} never kept still. Check its sensor.")

    def direction(self, start: float) -> int:
        """1 if the board counts upwards in the positive direction, or else -1."""
        request = f"Move the joint {self._name} a good way in its positive direction."
        for _ in range(ATTEMPTS):
            self._bench.user.proceed(request)
            if abs(moved := self.position() - start) > self._least_move:
                return 1 if moved > 0 else -1
            self._bench.user.say("No movement was seen.")
        raise self._bench.refusal(
            f"{self._name} was not seen to move. Check its sensor's power and wires, and that they"
            " are not swapped with another joint's."
        )

    def end(self, which: str) -> float:
        self._bench.user.proceed(f"Hold {self._name} at the {which} position that it may go to.")
        return self.position()
