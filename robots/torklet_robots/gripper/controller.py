"""Homes the rail by ranging, waits for the table, and pinches with `params.force` newtons.

The sequence is a generator that yields once a step, so nothing in it makes the loop wait.
"""

import math

import thumb  # type: ignore[import-not-found]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator, Iterator
    from typing import Any

PARAMETERS = {"force": 29.0, "grasp": True}  # without a grasp it only homes the rail
CHANNELS = {"phase": "", "force": "N", "table": "", "rail_error": "m"}

HOMING, PLACING, WAITING, CLOSING, SQUEEZING = range(5)

OPEN_RAD = 0.15  # of the proximal joint, either side of the grasp
CLOSING_RAD_S = 0.3
NEAR_RAD, NEAR_RAD_S = 0.03, 0.08  # the rotor's momentum strikes a rigid tab with 40 N per rad/s
CLOSING_TORQUE = 0.25  # enough for friction and gravity, and under 3 N at the pad
FULL_TORQUE = 4.1
TOUCH_N, HOLDING_N = 0.5, 2.0
SQUEEZE_N_S = 60.0
TRIM_PER_S = 8.0  # the force loop's integral gain
MOST_TRIM_N = 8.0

RANGE_AT_HOME_M = 0.02
RANGE_AGE_S = 0.08  # a reading may be from this long ago
AVERAGE_S = 0.64  # 20 readings, which bring 1 mm of noise down to 0.23 mm
LOST_M = 0.0012  # a smaller error may be the noise of two such averages
ARRIVED_M, RESTING_M = 1e-5, 2e-4
MOST_TRIES = 5

TABLE_PA = 500.0
TARE_S = 0.2


class Controller:
    def __init__(self, robot: "Any") -> None:
        self._robot = robot
        self._sequence = self._run()
        self._air_pa = math.nan
        self._is_on_table = False
        self._tare_n = (0.0, 0.0)
        self._rail_m, self._rail_has_moved = 0.0, False

    def step(self, state: "Any", tick: int, dt: float) -> None:
        self._state, self._dt = state, dt
        rise_pa = state["sensors.tube"] - self._air_pa
        if not math.isnan(rise_pa):  # a tube pressed beyond the sensor's range gives no reading
            self._is_on_table = rise_pa > TABLE_PA
        self._force_n, self._shear_n = self._pad_forces_n()
        if abs(state["rail.position"] - self._rail_m) > RESTING_M:
            self._rail_has_moved = True
        next(self._sequence)
        self._robot.log(force=self._force_n, table=self._is_on_table)

    def _run(self) -> "Iterator[None]":
        robot = self._robot
        rail, swivel, proximal, distal = thumb.inverse(thumb.GRASP_POSE)
        if robot.params["grasp"] and self._force_n > HOLDING_N:  # armed again, as after a fault
            yield from self._squeeze(proximal, self._force_n)

        robot.log(phase=HOMING)
        robot.limit_effort({"proximal": FULL_TORQUE})  # the last grasp's limit outlasts it
        if robot.params["grasp"]:
            robot.move({"swivel": swivel, "proximal": proximal + OPEN_RAD, "distal": distal})
        self._air_pa = yield from self._average("sensors.tube", TARE_S)
        home_error_m = yield from self._rail_error_m()
        robot.shift({"rail": home_error_m})

        while not robot.params["grasp"]:
            robot.log(phase=WAITING)
            yield

        robot.log(phase=PLACING)
        yield from self._place_rail(rail)

        robot.log(phase=WAITING)
        self._tare_n = (self._state["sensors.force_x"], self._state["sensors.force_y"])
        yield
        while not self._is_on_table:
            yield

        robot.log(phase=CLOSING)
        robot.limit_effort({"proximal": CLOSING_TORQUE})
        angle = proximal + OPEN_RAD
        while self._force_n < TOUCH_N and angle > proximal - OPEN_RAD:
            angle -= (CLOSING_RAD_S if angle > proximal + NEAR_RAD else NEAR_RAD_S) * self._dt
            robot.move({"proximal": angle})
            yield

        yield from self._squeeze(proximal, 0.0)

    def _place_rail(self, goal_m: float) -> "Iterator[None]":
        """Go there by counting steps, and again for as long as the ranger disagrees."""
        robot = self._robot
        for _ in range(MOST_TRIES):
            yield from self._await_rail(goal_m)
            error_m = yield from self._rail_error_m()
            robot.log(rail_error=error_m)
            robot.shift({"rail": error_m})
            if abs(error_m) < LOST_M:
                return
            print(f"The rail is {error_m * 1000:+.1f} mm from its count of steps. Correcting it.")
        raise RuntimeError("the rail keeps losing steps. Look for a jam, or lower its max_speed")

    def _await_rail(self, goal_m: float) -> "Iterator[None]":
        yield  # a shift shows in the next step's state
        while abs(self._state["rail.position"] - goal_m) > ARRIVED_M:
            self._robot.move({"rail": goal_m})  # again and again, since a trajectory overrules it
            yield

    def _rail_error_m(self) -> "Generator[None, None, float]":
        """Where the ranger finds the resting rail, less where its steps have put it."""
        while True:
            self._rail_m, self._rail_has_moved = self._state["rail.position"], False
            for _ in range(round(RANGE_AGE_S / self._dt)):
                yield
            range_m = yield from self._average("sensors.range", AVERAGE_S)
            if not self._rail_has_moved:
                return float(range_m - RANGE_AT_HOME_M - self._state["rail.position"])

    def _squeeze(self, proximal: float, wanted_n: float) -> "Iterator[None]":
        """Statics give the torque. The fingertip trims it for friction and gravity."""
        robot, trim_n = self._robot, 0.0
        robot.log(phase=SQUEEZING)
        robot.move({"proximal": proximal - OPEN_RAD})  # out of reach, so the limit sets the torque
        while True:
            wanted_n = min(wanted_n + SQUEEZE_N_S * self._dt, robot.params["force"])
            trim_n += TRIM_PER_S * (wanted_n - self._force_n) * self._dt
            trim_n = max(-MOST_TRIM_N, min(MOST_TRIM_N, trim_n))
            posture = [self._state[name + ".position"] for name in thumb.JOINTS]
            along_rail, _, out_of_plate, _ = thumb.jacobian(posture)
            # A load that drags on the pad pries the thumb open, faster than the trim can follow.
            torque = out_of_plate[2] * (wanted_n + trim_n) + along_rail[2] * self._shear_n
            robot.limit_effort({"proximal": torque})
            yield

    def _pad_forces_n(self) -> "tuple[float, float]":
        """Out of the plate, and along it. The sensor's x is along the distal link."""
        state = self._state
        slope = state["proximal.position"] + state["distal.position"]
        along = state["sensors.force_x"] - self._tare_n[0]
        across = state["sensors.force_y"] - self._tare_n[1]
        sine, cosine = math.sin(slope), math.cos(slope)
        return along * sine + across * cosine, along * cosine - across * sine

    def _average(self, channel: str, duration_s: float) -> "Generator[None, None, float]":
        total, count = 0.0, 0
        for _ in range(round(duration_s / self._dt)):
            value = self._state[channel]
            if not math.isnan(value):
                total, count = total + value, count + 1
            yield
        if not count:
            raise RuntimeError(f"{channel} gives no reading. Check its range and what it faces")
        return total / count
