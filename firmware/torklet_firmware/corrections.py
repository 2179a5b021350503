"""What a controller adds to a trajectory while it plays."""

from torklet_protocol.viper import const, micropython, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from torklet_firmware.memory import Joints, Memory

# One record a joint.
POSITION = const(0)
VELOCITY = const(1)
FEEDFORWARD = const(2)
RECORD = const(3)

_LARGEST = const(1 << 28)


class Corrections:
    """Playback writes only the demands that it has columns for, so the others are zeroed first."""

    def __init__(self, memory: "Memory", joints: "Joints") -> None:
        self._records = memory["corrections"]
        self._joints = joints

    @micropython.viper
    def clear(self):
        records = ptr32(self._records)
        for word in range(int(self._joints.number) * RECORD):
            records[word] = 0

    @micropython.viper
    def begin(self, columns: ptr32, width: int):
        """Before playback: the demands that it leaves alone are the corrections themselves."""
        records = ptr32(self._records)
        velocity = ptr32(self._joints.demand_velocity)
        effort = ptr32(self._joints.demand_effort)
        for column in range(width):
            joint = columns[column] >> 2
            velocity[joint] = records[joint * RECORD + VELOCITY]
            effort[joint] = records[joint * RECORD + FEEDFORWARD]

    @micropython.viper
    def finish(self, columns: ptr32, width: int):
        """After playback: add them to the demands that it wrote."""
        for column in range(width):
            joint = columns[column] >> 2
            kind = columns[column] & 3  # a field, or 3 for a position and a velocity
            if kind == VELOCITY or kind == 3:
                self._add(self._joints.demand_velocity, joint, VELOCITY)
            if kind == FEEDFORWARD:
                self._add(self._joints.demand_effort, joint, FEEDFORWARD)
            elif kind != VELOCITY:
                self._add(self._joints.demand_position, joint, POSITION)

    @micropython.viper
    def _add(self, demands: ptr32, joint: int, field: int):
        total = demands[joint] + ptr32(self._records)[joint * RECORD + field]
        demands[joint] = _LARGEST if total > _LARGEST else -_LARGEST if total < -_LARGEST else total
