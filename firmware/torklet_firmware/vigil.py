"""Notices what only shows over time: a joint that does not obey, and an IMU that does not change.

A joint is straining while it is far from its target, or pushed as hard as it may be. A sound one
then gains ground, or at least slows down if it was going the other way. These checks take their
turn about every 10 ms.
"""

from torklet_firmware import pd
from torklet_protocol.viper import const, micropython, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from torklet_firmware.memory import Joints, Memory

# One record a joint.
MAX_ERROR = const(0)  # 0 for a joint that is not watched
LEAST_PROGRESS = const(1)
MOST_RETREAT = const(2)
STALL_TURNS = const(3)  # 0 for a joint that may stall
FOLLOWS_ITSELF = const(4)  # it has no gains here, yet is expected to reach its target
_DIRECTION = const(5)  # of the strain, or 0
_BEST_POSITION = const(6)
_BEST_SPEED = const(7)  # in that direction, up to 0
_TURNS = const(8)
RECORD = const(9)

# For all of them.
WAIT_TICKS = const(0)
PERIOD_TICKS = const(1)
FROZEN_TURNS = const(2)  # 0 with no IMU to watch
CULPRIT = const(3)  # the joint of the last finding
_IMU_DIGEST = const(4)
_SAME_TURNS = const(5)
WORDS = const(6)

# What a turn finds.
NOTHING = const(0)
STALLED = const(1)
RUNNING_AWAY = const(2)

_HALF_SPAN = const(1 << 29)
_SPAN_MASK = const(0x3FFFFFFF)


class Vigil:
    def __init__(self, memory: "Memory", joints: "Joints") -> None:
        self.words = memory["vigil"]
        self._records = memory["vigil_joints"]
        self._imu = memory["imu_raw"] if self.words[FROZEN_TURNS] else self.words
        self._gains = memory["pd"]
        self._gain_layout = (pd.RECORD, pd.KP + pd.GAIN, pd.MAX_EFFORT)
        self._vectors = (
            joints.power,
            joints.homed,
            joints.position,
            joints.velocity,
            joints.target,
            joints.effort,
            joints.number,
        )

    @micropython.viper
    def check_joints(self) -> int:
        powers, homeds, positions, velocities, targets, efforts, joints = self._vectors
        gain_words, kp_at, limit_at = self._gain_layout
        records = ptr32(self._records)
        gains = ptr32(self._gains)
        finding = NOTHING
        for joint in range(int(joints)):
            at = joint * RECORD
            max_error = records[at + MAX_ERROR]
            position = ptr32(positions)[joint]
            direction = 0
            if max_error and ptr32(powers)[joint] > 0 and ptr32(homeds)[joint]:
                first_gain = joint * int(gain_words)
                effort = ptr32(efforts)[joint]
                limit = gains[first_gain + int(limit_at)]
                error = ((ptr32(targets)[joint] - position + _HALF_SPAN) & _SPAN_MASK) - _HALF_SPAN
                if not (records[at + FOLLOWS_ITSELF] or gains[first_gain + int(kp_at)]):
                    error = 0  # with no stiffness, nothing says that it should be at its target
                if error > max_error or error < -max_error:
                    direction = 1 if error > 0 else -1
                elif limit and (effort >= limit or effort <= -limit):
                    direction = 1 if effort > 0 else -1
            if not direction:
                records[at + _DIRECTION] = 0
                continue

            moved = (
                (position - records[at + _BEST_POSITION] + _HALF_SPAN) & _SPAN_MASK
            ) - _HALF_SPAN
            speed = ptr32(velocities)[joint] * direction
            if speed > 0:
                speed = 0
            is_new = direction != records[at + _DIRECTION]
            is_braking = speed > records[at + _BEST_SPEED]
            if is_new or is_braking or moved * direction >= records[at + LEAST_PROGRESS]:
                records[at + _DIRECTION] = direction
                records[at + _BEST_POSITION] = position
                records[at + _BEST_SPEED] = speed
                records[at + _TURNS] = 0
                continue
            if records[at + _TURNS] < records[at + STALL_TURNS]:
                records[at + _TURNS] += 1
            if moved * direction < -records[at + MOST_RETREAT]:
                finding = RUNNING_AWAY
            elif records[at + STALL_TURNS] and records[at + _TURNS] == records[at + STALL_TURNS]:
                finding = (
                    RUNNING_AWAY
                    if moved * direction < -(records[at + MOST_RETREAT] >> 1)
                    else STALLED
                )
            else:
                continue
            ptr32(self.words)[CULPRIT] = joint
            break
        return finding

    @micropython.viper
    def imu_is_frozen(self) -> bool:
        """A live chip's noise never repeats on all six axes for long."""
        words = ptr32(self.words)
        if not words[FROZEN_TURNS]:
            return False
        samples = ptr32(self._imu)
        digest = 0
        for axis in range(6):
            digest = (digest * 31 + samples[axis]) & 0xFFFFFF
        if digest != words[_IMU_DIGEST]:
            words[_IMU_DIGEST] = digest
            words[_SAME_TURNS] = 0
        elif words[_SAME_TURNS] < words[FROZEN_TURNS]:
            words[_SAME_TURNS] += 1
        return words[_SAME_TURNS] == words[FROZEN_TURNS]

    def forget_imu(self) -> None:
        self.words[_SAME_TURNS] = 0
