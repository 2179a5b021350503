"""The attitude filter, after Laidig and Seel's VQF, in 32-bit integers.

Every sample turns the attitude by the gyro and adds to a few averages. Once a cycle, the samples
that follow each take one stage of the corrections: tilt, gyro bias, heading.
"""

from torklet_protocol.viper import const, micropython

from . import averages, bias, compass, sensors
from .averages import (
    close_body_sums,
    close_world_sums,
    gather,
    interval,
    is_resting,
    is_settled,
    is_turning,
    low_pass,
)
from .bias import learn, measure_at_rest, measure_in_motion
from .compass import collect, judge, measure, steer
from .geometry import compose, compose_yaw, set_turn
from .sensors import gyro_turn, to_body
from .tilt import level, pitch_of, roll_of

# The block holds four quaternions, and then each module's own words.
_LEVELLED = const(0)  # body to a level frame of arbitrary heading
HEADING = const(4)  # that frame to East-North-Up
_GYRO_TURN = const(8)
_TILT_TURN = const(12)
SENSORS = const(16)
AVERAGES = SENSORS + sensors.WORDS
BIAS = AVERAGES + averages.WORDS
COMPASS = BIAS + bias.WORDS
WORDS = COMPASS + compass.WORDS

# The flags of `to_body` again: only a module's own constants are folded into its machine code.
_HAS_FORCE = const(1)
_HAS_FIELD = const(2)
_UNSTARTED = const(4)

_WORLD_STAGE = const(1)
_TILT_STAGE = const(2)
_BODY_STAGE = const(3)
_BIAS_STAGE = const(4)
_FIELD_STAGE = const(5)
_HEADING_STAGE = const(6)


class Attitude:
    """Estimates the attitude from an IMU. All its state lies in the views that it is given.

    block: the words of `torklet.bundle.attitude.attitude_block`.
    raw: gx gy gz ax ay az mx my mz, 16-bit counts in the chip's frame; then a word that the
        compass driver sets when mx..mz are new, and `update` clears.
    body: receives the same nine, calibrated and in the body frame.
    quaternion: receives w x y z in Q29, body to East-North-Up. Nothing else may write to it.
    """

    def __init__(
        self, block: memoryview, raw: memoryview, body: memoryview, quaternion: memoryview
    ) -> None:
        self._body = body
        self._has_compass = block[COMPASS + compass.PERIOD] != 0
        self._levelled = block[_LEVELLED:] if self._has_compass else quaternion
        self._heading = block[HEADING:]
        self._gyro_turn = block[_GYRO_TURN:]
        self._tilt_turn = block[_TILT_TURN:]
        self._sensors = block[SENSORS:AVERAGES]
        self._averages = block[AVERAGES:BIAS]
        self._kalman = block[BIAS:COMPASS]
        self._compass = block[COMPASS:WORDS]

        self._bias = self._sensors[sensors.BIAS :]
        self._matrix = self._averages[averages.MATRIX :]
        self._gravity = self._averages[averages.VALUES + averages.GRAVITY :]
        self._gravity_slope = self._averages[averages.SLOPES + averages.GRAVITY :]
        self._mean_rows = self._averages[averages.VALUES + averages.ROWS :]
        self._mean_rate = self._averages[averages.VALUES + averages.RATE :]
        self._parts = (
            self._sensors,
            raw,
            body,
            self._levelled,
            self._gyro_turn,
            self._averages,
            quaternion if self._has_compass else None,
        )
        self._kernels = (to_body, gyro_turn, compose, gather, self._correct)
        self._heading_parts = (compose_yaw, self._heading, collect, self._compass, self._matrix)

    @micropython.viper
    def update(self, samples: int):
        """Take the sample in `raw`, which comes `samples` periods (1 or more) after the last."""
        readings, raw, body, levelled, turn, means, headed = self._parts
        to_body, gyro_turn, compose, gather, correct = self._kernels
        flags = int(to_body(readings, 0, raw, body))
        if flags & _UNSTARTED:
            self._start(flags & _HAS_FORCE)
        else:
            for _ in range(int(gyro_turn(readings, turn, samples))):
                compose(turn, turn, turn)
            compose(levelled, levelled, turn)

        if flags & _HAS_FORCE:
            stage = int(gather(means, levelled, readings, body, samples))
            if stage:
                correct(stage)
        if headed:
            compose_yaw, heading, collect, field, matrix = self._heading_parts
            if flags & _HAS_FORCE and flags & _HAS_FIELD:
                collect(field, matrix, body)
                if flags & _UNSTARTED:
                    self._find_north()
            compose_yaw(headed, heading, levelled)

    @micropython.viper
    def _find_north(self):
        measure(self._compass, 0)
        set_turn(self._heading, 2, steer(self._compass))

    @micropython.viper
    def _start(self, has_force: int):
        """Take roll and pitch from the accelerometer alone, at a yaw of zero."""
        set_turn(self._levelled, 1, int(pitch_of(self._body)) if has_force else 0)
        set_turn(self._gyro_turn, 0, int(roll_of(self._body)) if has_force else 0)
        compose(self._levelled, self._levelled, self._gyro_turn)

    @micropython.viper
    def _correct(self, stage: int):
        means = self._averages
        if stage == _WORLD_STAGE:
            low_pass(means, True, close_world_sums(means, self._bias))
        elif stage == _TILT_STAGE:
            level(self._gravity, self._gravity_slope, self._tilt_turn)
            compose(self._levelled, self._tilt_turn, self._levelled)
        elif stage == _BODY_STAGE:
            low_pass(means, False, close_body_sums(means))
        elif stage == _BIAS_STAGE:
            dt = interval(means)
            if is_resting(means):
                measure_at_rest(self._kalman, self._bias, self._mean_rate, dt)
            elif is_settled(means):
                measure_in_motion(self._kalman, self._bias, self._mean_rows, self._tilt_turn, dt)
            else:
                return
            learn(self._kalman, self._bias, dt)
        elif stage == _FIELD_STAGE and self._has_compass:
            measure(self._compass, interval(means))
        elif stage == _HEADING_STAGE and self._has_compass:
            judge(self._compass, is_turning(means))
            set_turn(self._heading, 2, steer(self._compass))
