"""How joints without absolute feedback learn where they are: one at a time, when first armed."""

from torklet_firmware import limits, pd
from torklet_protocol.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from torklet_firmware.memory import Joints, Memory

# One record for each joint that needs it, in the order of homing.
JOINT = const(0)
METHOD = const(1)
POSITION = const(2)  # of the pose, the switch or the stop
VELOCITY = const(3)
MAX_EFFORT = const(4)
SWITCH_ADDRESS = const(5)
TIMEOUT_TICKS = const(6)
WINDOW_TICKS = const(7)  # at a hard stop, the joint moves less than STILL in a window
STILL = const(8)
RECORD = const(9)

POSE = const(0)
SWITCH = const(1)
STOP = const(2)

_CURRENT = const(0)  # the record being worked on
_TICKS = const(1)  # 0 until its search begins
_USUAL_EFFORT = const(2)
_WINDOW_START = const(3)
_SWITCH_SEEN_OPEN = const(4)
STATE_WORDS = const(5)

# What a tick of homing comes to.
SEARCHING = const(0)
FOUND = const(1)
FAILED = const(2)


class Homing:
    def __init__(self, memory: "Memory", joints: "Joints") -> None:
        records = memory["homing"]
        self._records = [records[at : at + RECORD] for at in range(0, len(records), RECORD)]
        self._state = memory["homing_state"]
        self._gains = memory["pd"]
        self._words = memory.words
        self._joints = joints

    def joint_in_search(self) -> int:
        """The joint whose turn it is, or -1 when all are homed."""
        current = self._state[_CURRENT]
        return self._records[current][JOINT] if current < len(self._records) else -1

    def update(self) -> int:
        state, joints = self._state, self._joints
        record = self._records[state[_CURRENT]]
        joint = record[JOINT]
        if not state[_TICKS]:
            self._begin(record)
        state[_TICKS] += 1

        velocity = record[VELOCITY]
        if record[METHOD] == POSE:
            found = True
        elif record[METHOD] == STOP:
            found = self._has_stalled(record)
        else:
            # Home is where the switch closes, so a joint that starts on it backs off first.
            closed = self._words[record[SWITCH_ADDRESS]]
            if not closed:
                state[_SWITCH_SEEN_OPEN] = 1
            if not state[_SWITCH_SEEN_OPEN]:
                velocity = -velocity
            found = bool(closed and state[_SWITCH_SEEN_OPEN])

        if not found:
            joints.demand_velocity[joint] = velocity
            return FAILED if state[_TICKS] > record[TIMEOUT_TICKS] else SEARCHING
        self.abandon()
        joints.position[joint] = record[POSITION]
        joints.hold(joint, record[POSITION])
        joints.homed[joint] = 1
        state[_CURRENT] += 1
        return FOUND

    def shift(self, joint: int, amount: int) -> bool:
        """Add to a joint's position. False for one with absolute feedback, which has no home."""
        position = self._joints.position
        for record in self._records:
            if record[JOINT] == joint:
                most = limits.FARTHEST
                position[joint] = max(-most, min(most, position[joint] + amount))
                return True
        return False

    def abandon(self) -> None:
        """End the search in progress. It starts afresh at the next arming."""
        if self._state[_TICKS]:
            self._state[_TICKS] = 0
            effort_at = self.joint_in_search() * pd.RECORD + pd.MAX_EFFORT
            self._gains[effort_at] = self._state[_USUAL_EFFORT]

    def _begin(self, record: memoryview) -> None:
        state = self._state
        effort_at = record[JOINT] * pd.RECORD + pd.MAX_EFFORT
        state[_USUAL_EFFORT] = self._gains[effort_at]
        if record[MAX_EFFORT] < state[_USUAL_EFFORT]:
            self._gains[effort_at] = record[MAX_EFFORT]
        state[_WINDOW_START] = self._joints.position[record[JOINT]]
        state[_SWITCH_SEEN_OPEN] = 0

    def _has_stalled(self, record: memoryview) -> bool:
        """Whether the joint stood still for a window although it pushes as hard as it may."""
        state, joint = self._state, record[JOINT]
        if state[_TICKS] % record[WINDOW_TICKS]:
            return False
        moved = self._joints.position[joint] - state[_WINDOW_START]
        state[_WINDOW_START] += moved
        limit = self._gains[joint * pd.RECORD + pd.MAX_EFFORT]
        pushing = not -limit < self._joints.effort[joint] < limit
        return pushing and -record[STILL] < moved < record[STILL]
