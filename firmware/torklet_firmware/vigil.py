"""Notices what only shows over time: a joint that does not obey, and an IMU that does not change.

A joint is straining while it is far from its target, pushed as hard as it may be, or pushed much
harder than at its last count. A sound one then gains ground, or at least slows down if it was going
the other way. These checks take their turn about every 10 ms.
"""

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
KP_ADDRESS = const(5)  # in the `pd` block
LIMIT_ADDRESS = const(6)
BREAKAWAY = const(7)  # an effort that is sure to give a count; 0 if none is known
_STRAIN = const(8)  # its direction, or 0
_DIRECTION = const(9)  # the same, as of the last progress
_BEST_POSITION = const(10)
_BEST_SPEED = const(11)  # in that direction, up to 0
_TURNS_LEFT = const(12)
_TREND = const(13)  # the velocity smoothed, where a noisy sensor would hide a slow recovery
_BEST_TREND = const(14)
_REST_POSITION = const(15)
_REST_EFFORT = const(16)  # when it came there, so that a load that it holds does not count
RECORD = const(17)

# For all of them.
WAIT_TICKS = const(0)
PERIOD_TICKS = const(1)
FROZEN_TURNS = const(2)  # 0 with no IMU to watch
_IMU_DIGEST = const(3)
_SAME_TURNS = const(4)
WORDS = const(5)

STALLED = const(1)
RUNNING_AWAY = const(2)
FINDINGS = const(4)

_HALF_SPAN = const(1 << 29)
_SPAN_MASK = const(0x3FFFFFFF)


@micropython.viper
def _find_strain(
    records: ptr32,
    gains: ptr32,
    position: ptr32,
    velocity: ptr32,
    target: ptr32,
    target_velocity: ptr32,
    effort: ptr32,
    joints: int,
):
    for joint in range(joints):
        at = joint * RECORD
        error = ((target[joint] - position[joint] + _HALF_SPAN) & _SPAN_MASK) - _HALF_SPAN
        if not (records[at + FOLLOWS_ITSELF] or gains[records[at + KP_ADDRESS]]):
            error = 0  # with no stiffness, nothing says that it should be at its target
        slip = velocity[joint] - target_velocity[joint]
        half = target_velocity[joint] >> 1
        if (slip if slip > 0 else -slip) < (half if half > 0 else -half):
            error = 0  # it keeps pace, at whatever distance
        limit = gains[records[at + LIMIT_ADDRESS]]
        strain = 0
        if error > records[at + MAX_ERROR] or error < -records[at + MAX_ERROR]:
            strain = error
        elif limit and (effort[joint] >= limit or effort[joint] <= -limit):
            strain = effort[joint]
        breakaway = records[at + BREAKAWAY]
        if breakaway:
            push = effort[joint]
            added = push - records[at + _REST_EFFORT]
            if position[joint] != records[at + _REST_POSITION]:
                records[at + _REST_POSITION] = position[joint]
                records[at + _REST_EFFORT] = push
            elif not strain and (
                (push > breakaway and added > breakaway)
                or (push < -breakaway and added < -breakaway)
            ):
                strain = push
        records[at + _STRAIN] = 1 if strain > 0 else -1 if strain < 0 else 0


@micropython.viper
def _judge(
    records: ptr32, power: ptr32, homed: ptr32, position: ptr32, velocity: ptr32, joints: int
) -> int:
    """A finding, as joint * FINDINGS + its kind, or 0."""
    for joint in range(joints):
        at = joint * RECORD
        records[at + _TREND] += (velocity[joint] - records[at + _TREND]) >> 2
        direction = records[at + _STRAIN]
        if not (direction and records[at + MAX_ERROR] and power[joint] > 0 and homed[joint]):
            records[at + _DIRECTION] = 0
            continue
        moved = position[joint] - records[at + _BEST_POSITION]
        gained = (((moved + _HALF_SPAN) & _SPAN_MASK) - _HALF_SPAN) * direction
        speed = velocity[joint] * direction
        if speed > 0:
            speed = 0
        is_new = direction != records[at + _DIRECTION]
        trend = records[at + _TREND] * direction
        if trend > -records[at + LEAST_PROGRESS]:
            trend = 0  # as a speed, that is 16 such steps a second: the smoothing's endless tail
        starts_over = is_new or gained >= records[at + LEAST_PROGRESS]
        is_better = False
        if starts_over or speed > records[at + _BEST_SPEED]:
            records[at + _BEST_SPEED] = speed
            is_better = True
        if starts_over or trend > records[at + _BEST_TREND]:
            records[at + _BEST_TREND] = trend
            is_better = True
        if is_better:
            records[at + _DIRECTION] = direction
            records[at + _BEST_POSITION] = position[joint]
            records[at + _TURNS_LEFT] = records[at + STALL_TURNS]
        elif gained < -records[at + MOST_RETREAT]:
            return joint * FINDINGS + RUNNING_AWAY
        elif records[at + _TURNS_LEFT] > 1:
            records[at + _TURNS_LEFT] -= 1
        elif records[at + _TURNS_LEFT]:
            is_retreating = gained < -4 * records[at + LEAST_PROGRESS]
            return joint * FINDINGS + (RUNNING_AWAY if is_retreating else STALLED)
    return 0


class Vigil:
    def __init__(self, memory: "Memory", joints: "Joints") -> None:
        self.words = memory["vigil"]
        self._imu = memory["imu_raw"] if self.words[FROZEN_TURNS] else self.words
        self._parts = (
            memory["vigil_joints"],
            memory["pd"],
            joints.power,
            joints.homed,
            joints.number,
        )
        self._vectors = (
            joints.position,
            joints.velocity,
            joints.target,
            joints.target_velocity,
            joints.effort,
        )

    @micropython.viper
    def check_joints(self) -> int:
        records, gains, power, homed, joints = self._parts
        position, velocity, target, target_velocity, effort = self._vectors
        _find_strain(records, gains, position, velocity, target, target_velocity, effort, joints)
        return int(_judge(records, power, homed, position, velocity, joints))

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
