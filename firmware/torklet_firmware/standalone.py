"""Plays a trajectory with no host, when a switch is seen off and then on.

A switch that is on at boot does nothing, because a brown-out looks like a boot.
"""

from torklet_firmware.supervisor import STATE
from torklet_protocol import codes
from torklet_protocol.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from torklet_firmware.robot import Robot

SWITCH_ADDRESS = const(0)
SLOT = const(1)
PASSES = const(2)
DEBOUNCE_TICKS = const(3)
STOP_WHEN_OFF = const(4)  # otherwise it is a button, and the next press stops
_STEADY_OFF = const(5)
_CHANGED_TICKS = const(6)
_STEP = const(7)
WORDS = const(8)

_WAITING = const(0)
_ARMED = const(1)
_PLAYING = const(2)


class Standalone:
    def __init__(self, robot: "Robot") -> None:
        self._robot = robot
        self._words = robot.memory["standalone"]

    def update(self) -> None:
        words, supervisor = self._words, self._robot.supervisor
        if supervisor.words[STATE] != codes.ARMED:
            words[_STEP] = _WAITING
        if self._switch_flipped():
            if words[_STEP] != _WAITING:
                if words[STOP_WHEN_OFF] or not words[_STEADY_OFF]:
                    supervisor.disarm()
            elif not words[_STEADY_OFF] and supervisor.words[STATE] == codes.DISARMED:
                self._robot.arm(False)
                words[_STEP] = _ARMED
        elif words[_STEP] != _WAITING and supervisor.activity() == codes.IDLE:
            if words[_STEP] == _ARMED:
                supervisor.play(words[SLOT], words[PASSES])
                words[_STEP] = _PLAYING
            else:
                supervisor.disarm()

    def _switch_flipped(self) -> bool:
        words = self._words
        off = 0 if self._robot.memory.words[words[SWITCH_ADDRESS]] else 1
        words[_CHANGED_TICKS] = 0 if off == words[_STEADY_OFF] else words[_CHANGED_TICKS] + 1
        if words[_CHANGED_TICKS] < words[DEBOUNCE_TICKS]:
            return False
        words[_STEADY_OFF] = off
        words[_CHANGED_TICKS] = 0
        return True
