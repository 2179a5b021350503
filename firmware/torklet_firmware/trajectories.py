"""Where trajectories are kept: numbered slots that point into one pool of words.

The host decides where each goes. A slot with room for fewer frames than it has is a ring, which
the host refills while it plays.
"""

from torklet_protocol import codes
from torklet_protocol.viper import const, micropython, new_bytes, ptr8, ptr32

# One record a slot, followed by its columns.
OFFSET_WORDS = const(0)
CAPACITY_FRAMES = const(1)
FRAMES = const(2)  # 0 in an empty slot
FRAME_RATE_HZ = const(3)
RECEIVED_FRAMES = const(4)
WIDTH = const(5)
COLUMNS = const(6)
COLUMNS_PER_JOINT = const(3)

_LARGEST = const(1 << 28)
_POSITION_AND_SLOPE = const(3)  # as in torklet_protocol.codes; the other kinds are fields


@micropython.viper
def _are_distinct(columns: ptr32, width: int, taken_fields: ptr8, joints: int) -> bool:
    """Whether each column belongs to a joint, and sets no field that another one sets."""
    for joint in range(joints):
        taken_fields[joint] = 0
    for column in range(width):
        joint = columns[column] >> 2
        kind = columns[column] & 3
        fields = 0b11 if kind == _POSITION_AND_SLOPE else 1 << kind
        if joint >= joints or taken_fields[joint] & fields:
            return False
        taken_fields[joint] |= fields
    return True


@micropython.viper
def _store(slot: ptr32, pool: ptr32, values: ptr32, frames: int):
    width = slot[WIDTH]
    for frame in range(frames):
        at = slot[OFFSET_WORDS] + slot[RECEIVED_FRAMES] % slot[CAPACITY_FRAMES] * width
        for column in range(width):
            value = values[frame * width + column]
            if value > _LARGEST:
                value = _LARGEST
            elif value < -_LARGEST:
                value = -_LARGEST
            pool[at + column] = value
        slot[RECEIVED_FRAMES] += 1


class Trajectories:
    def __init__(
        self, records: memoryview, pool: memoryview, joints: int, rate_hz: int, bundled: int
    ) -> None:
        size = COLUMNS + COLUMNS_PER_JOINT * joints
        self.slots = [records[at : at + size] for at in range(0, len(records), size)]
        self.pool = pool
        self._joints = joints
        self._taken_fields = new_bytes(joints)
        self._rate_hz = rate_hz
        self._bundled = bundled  # the first slots came with the bundle, and are read-only
        self._lent_from = len(pool)  # from here on, the journal is writing

    def define(self, fields: memoryview, columns: memoryview, width: int, playing: int) -> int:
        """Give a slot its place and shape. Uploads that were in that place are forgotten."""
        index, offset, capacity = fields[1], fields[2], fields[3]
        frames, frame_rate_hz = fields[4], fields[5]
        if not (
            self._bundled <= index < len(self.slots)
            and 0 < width <= COLUMNS_PER_JOINT * self._joints
            and 0 < frame_rate_hz <= self._rate_hz
            and offset >= COLUMNS_PER_JOINT * self._joints  # past the row that a ramp starts from
            and 2 <= capacity <= (len(self.pool) - offset) // width
            and frames >= 2
            and _are_distinct(columns, width, self._taken_fields, self._joints)
        ):
            return codes.OUT_OF_RANGE
        end = offset + capacity * width
        refusal = codes.BUSY if playing == index else self._clear(offset, end, playing)
        if refusal:
            return refusal
        slot = self.slots[index]
        slot[OFFSET_WORDS] = offset
        slot[CAPACITY_FRAMES] = capacity
        slot[FRAMES] = frames
        slot[FRAME_RATE_HZ] = frame_rate_hz
        slot[RECEIVED_FRAMES] = 0
        slot[WIDTH] = width
        for column in range(width):
            slot[COLUMNS + column] = columns[column]
        return codes.DONE

    def lend(self, offset: int, words: int, playing: int) -> int:
        """Give a part of the pool to the journal. Until `take_back`, slots must end before it."""
        if not COLUMNS_PER_JOINT * self._joints <= offset <= len(self.pool) - words:
            return codes.OUT_OF_RANGE
        refusal = self._clear(offset, offset + words, playing)
        if not refusal:
            self._lent_from = offset
        return refusal

    def take_back(self) -> None:
        self._lent_from = len(self.pool)

    def write(
        self, index: int, first_frame: int, values: memoryview, count: int, played: int
    ) -> int:
        """Append whole frames to a slot. Only its first `played` may be overwritten."""
        if not self._bundled <= index < len(self.slots):
            return codes.OUT_OF_RANGE
        slot = self.slots[index]
        if not slot[FRAMES] or count % slot[WIDTH] or first_frame != slot[RECEIVED_FRAMES]:
            return codes.OUT_OF_RANGE
        frames = count // slot[WIDTH]
        if frames > slot[FRAMES] - first_frame:
            return codes.OUT_OF_RANGE
        if first_frame - played + frames > slot[CAPACITY_FRAMES]:
            return codes.BUSY
        _store(slot, self.pool, values, frames)
        return codes.DONE

    @micropython.viper
    def readiness(self, index: int, passes: int) -> int:
        """Whether a slot can start to play."""
        if index >= int(len(self.slots)):
            return int(codes.OUT_OF_RANGE)
        slot = ptr32(self.slots[index])
        is_ring = slot[FRAMES] > slot[CAPACITY_FRAMES]
        if not slot[FRAMES] or (is_ring and passes != 1):
            return int(codes.OUT_OF_RANGE)
        received = slot[RECEIVED_FRAMES]
        is_ready = 2 <= received <= slot[CAPACITY_FRAMES] if is_ring else received == slot[FRAMES]
        return int(codes.DONE if is_ready else codes.INCOMPLETE)

    def _clear(self, offset: int, end: int, playing: int) -> int:
        """Forget the uploads in a part of the pool, unless that part is needed."""
        for other in range(self._bundled):
            if self._overlaps(other, offset, end):
                return codes.OUT_OF_RANGE
        if end > self._lent_from or (playing >= 0 and self._overlaps(playing, offset, end)):
            return codes.BUSY
        for other in range(self._bundled, len(self.slots)):
            if self._overlaps(other, offset, end):
                self.slots[other][FRAMES] = 0
        return codes.DONE

    def _overlaps(self, index: int, offset: int, end: int) -> bool:
        slot = self.slots[index]
        start = slot[OFFSET_WORDS]
        return bool(slot[FRAMES]) and offset - slot[CAPACITY_FRAMES] * slot[WIDTH] < start < end
