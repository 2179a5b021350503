"""Records every tick in the free part of the trajectory pool, for the host to fetch and replay.

A journal is a copy of the memory, then all that reached the tick from outside and what came of it.
docs/protocol.md gives its bytes. While there is none, the tick does not pass through here.
"""

from torklet_firmware import deadline, playback
from torklet_protocol import codes, messages
from torklet_protocol.viper import as_bytes, const, micropython, ptr8, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torklet_firmware.robot import Robot

STATE = const(0)
# The block `watched` lists addresses: the inputs, the outputs, and what a controller can write.
INPUTS_END = const(1)
OUTPUTS_END = const(2)
WATCHED_END = const(3)
# Watched too, so that they cost nothing while they stay the same.
FAILED_DEVICE = const(4)  # the one that went silent or is missing, or -1
ELAPSED_TICKS = const(5)
TICK_OFFSET = const(6)  # the tick, less the number recorded
# Places in the pool, in bytes.
_START = const(7)
_AT = const(8)
_END = const(9)
_DROPPED_BYTES = const(10)  # fetched, and no longer kept
_RECORDED_TICKS = const(11)
_TICKS_LEFT = const(12)  # 0 for no limit
_WHEN_PLAYING = const(13)
WORDS = const(14)

# A change is a byte, 4 * (words passed over) + (its length - 1), then 1 to 4 bytes. Or a mark:
SKIP = const(0xF0)  # passes over SKIPPED_WORDS
SENSED = const(0xF1)  # the inputs' changes follow, each XOR its last value
ENDED = const(0xF2)  # the outputs' likewise, and the tick is over
STEPPED = const(0xF3)  # the words that the controller changed, as they are
HEARD = const(0xF4)  # a length, then a frame from the host
RAISED = const(0xF5)  # an exception
SKIPPED_WORDS = const(60)

_MOST_CHUNK_BYTES = const(400)
_TICK_MASK = const(0x3FFFFFFF)
_RECORDING = const(2)  # as in torklet_protocol.codes
_WAIT_TICKS = const(1)  # as in user/controller.py


@micropython.viper
def _write_changes(
    data: ptr8, at: int, memory: ptr32, watched: ptr32, seen: ptr32, first: int, end: int, xor: int
) -> int:
    passed = first
    for index in range(first, end):
        value = memory[watched[index]]
        if value != seen[index]:
            bits = value ^ (seen[index] & xor)
            seen[index] = value
            while index - passed >= SKIPPED_WORDS:
                data[at] = SKIP
                at += 1
                passed += SKIPPED_WORDS
            # A byte too many does no harm: what comes next overwrites it.
            data[at + 1] = bits & 0xFF
            data[at + 2] = (bits >> 8) & 0xFF
            more = 1 if bits >> 8 else 0
            if bits >> 16:
                data[at + 3] = (bits >> 16) & 0xFF
                data[at + 4] = (bits >> 24) & 0xFF
                more = 3 if bits >> 24 else 2
            data[at] = (index - passed) << 2 | more
            at += 2 + more
            passed = index + 1
    return at


@micropython.viper
def _copy_words(source: ptr32, count: int, destination: ptr32, at: int):
    for index in range(count):
        destination[at + index] = source[index]


class Journal:
    def __init__(self, robot: "Robot", controller: "Any") -> None:
        memory, pool = robot.memory, robot.trajectories.pool
        self.words = memory["journal"]
        self._robot = robot
        self._data = as_bytes(pool)
        self._sense = robot.devices.sense
        self._controller = controller
        self._schedule: Any = memory["controller"] if controller else None
        self._write_parts = (self._data, memory.words, memory["watched"], memory["seen"])
        self._end_parts = (
            memory["deadline"][deadline.TICK :],
            robot.player.copy_rows,
            memory["played_rows"],
            robot.telemetry.update,
        )

    def start(self, offset_words: int, size_words: int, ticks: int, when_playing: int) -> int:
        """Begin at the end of this tick, or of the first in which a trajectory plays."""
        robot, words = self._robot, self.words
        self.stop()
        if not size_words:
            return codes.DONE
        if size_words < len(robot.memory.words) or ticks < 0:
            return codes.OUT_OF_RANGE
        result = robot.trajectories.lend(offset_words, size_words, robot.player.slot_in_use())
        if result == codes.DONE:
            words[STATE] = codes.JOURNAL_WAITING
            words[_START] = words[_AT] = 4 * offset_words
            words[_END] = 4 * (offset_words + size_words)
            words[_DROPPED_BYTES] = words[_RECORDED_TICKS] = 0
            words[_TICKS_LEFT] = ticks
            words[_WHEN_PLAYING] = when_playing
            robot.pass_through_journal(True)
        return result

    def stop(self, state: int = codes.JOURNAL_STOPPED) -> None:
        if codes.JOURNAL_WAITING <= self.words[STATE] <= codes.JOURNAL_RECORDING:
            self.words[STATE] = state
            self._robot.trajectories.take_back()
            self._robot.pass_through_journal(False)

    @micropython.viper
    def fetch(self, request: int, offset: int, size: int):
        """Answer with the bytes from `offset` on. Those before it have arrived, and may go."""
        words, data, outbox = ptr32(self.words), ptr8(self._data), self._robot.outbox
        arrived = (offset - words[_DROPPED_BYTES]) & _TICK_MASK
        left = words[_AT] - words[_START] - arrived
        if left < 0:
            left = arrived = 0
        elif words[STATE] == _RECORDING and left <= _MOST_CHUNK_BYTES:  # little enough to move
            for index in range(words[_START], words[_START] + left):
                data[index] = data[index + arrived]
            words[_AT] -= arrived
            words[_DROPPED_BYTES] = offset
            arrived = 0
        if size > left:
            size = left
        if size > _MOST_CHUNK_BYTES:
            size = _MOST_CHUNK_BYTES
        answer = ptr32(outbox.fields)
        answer[0] = request
        answer[1] = words[STATE]
        answer[2] = left - size
        start = words[_START] + arrived
        outbox.send_with(messages.JOURNAL, self._data, start, start + size)

    @micropython.viper
    def sense(self, elapsed_ticks: int) -> int:
        """In place of `Devices.sense`."""
        silent = int(self._sense(elapsed_ticks))
        self.note_inputs(silent)
        return silent

    @micropython.viper
    def update(self, elapsed_ticks: int):
        """In place of the controller's. A replay runs no user's code, so it needs its effects."""
        words = ptr32(self.words)
        if words[STATE] != _RECORDING or ptr32(self._schedule)[_WAIT_TICKS] > elapsed_ticks:
            self._controller.update(elapsed_ticks)
            return
        at = words[_AT]
        self._write(STEPPED, words[OUTPUTS_END], words[WATCHED_END])
        words[_AT] = at  # that was only to see the words before the step
        self._controller.update(elapsed_ticks)
        self._write(STEPPED, words[OUTPUTS_END], words[WATCHED_END])

    @micropython.viper
    def report(self, elapsed_ticks: int):
        """In place of `Telemetry.update`."""
        words = ptr32(self.words)
        tick, copy_rows, rows, send_telemetry = self._end_parts
        if words[STATE] == _RECORDING:
            words[_RECORDED_TICKS] = (words[_RECORDED_TICKS] + 1) & _TICK_MASK
            words[TICK_OFFSET] = (ptr32(tick)[0] - words[_RECORDED_TICKS]) & _TICK_MASK
            words[ELAPSED_TICKS] = elapsed_ticks
            copy_rows(rows)
            self._write(ENDED, words[INPUTS_END], words[OUTPUTS_END])
            if words[_TICKS_LEFT]:
                words[_TICKS_LEFT] -= elapsed_ticks
                if words[_TICKS_LEFT] <= 0:
                    self.stop()
        else:
            self._begin()
        send_telemetry(elapsed_ticks)

    @micropython.viper
    def note_inputs(self, failed_device: int):
        words = ptr32(self.words)
        words[FAILED_DEVICE] = failed_device
        self._write(SENSED, 0, words[INPUTS_END])

    def note_exception(self) -> None:
        self._write(RAISED, 0, 0)

    @micropython.viper
    def note_frame(self, frame: ptr8, length: int):
        words, data = ptr32(self.words), ptr8(self._data)
        at = words[_AT]
        if words[STATE] != _RECORDING:
            return
        if at + 2 + length > words[_END]:
            self.stop(codes.JOURNAL_FULL)
            return
        data[at] = HEARD
        data[at + 1] = length
        for index in range(length):
            data[at + 2 + index] = frame[index]
        words[_AT] = at + 2 + length

    @micropython.viper
    def _begin(self):
        words, robot = ptr32(self.words), self._robot
        is_playing = ptr32(robot.player.state)[int(playback.ACTIVITY)] == int(codes.PLAYING)
        if is_playing or not words[_WHEN_PLAYING]:
            memory = robot.memory.words
            _copy_words(memory, len(memory), robot.trajectories.pool, words[_START] >> 2)
            words[_AT] += 4 * int(len(memory))
            words[STATE] = _RECORDING

    @micropython.viper
    def _write(self, mark: int, first: int, end: int):
        words = ptr32(self.words)
        at = words[_AT]
        if words[STATE] != _RECORDING:
            return
        if at + 1 + 5 * (end - first) > words[_END]:
            self.stop(codes.JOURNAL_FULL)
            return
        data, memory, watched, seen = self._write_parts
        ptr8(data)[at] = mark
        xor = 0 if mark == STEPPED else -1
        words[_AT] = int(_write_changes(data, at + 1, memory, watched, seen, first, end, xor))
