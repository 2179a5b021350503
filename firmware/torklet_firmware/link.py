"""The board's end of the connection: bytes in, messages handled once each, answers out."""

from torklet_firmware.devices import CROWDED
from torklet_firmware.journal import STATE
from torklet_firmware.outbox import CREDIT_BYTES
from torklet_protocol import codes, framing, messages, packing
from torklet_protocol.viper import const, micropython, new_bytes, new_words, ptr8, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from torklet_firmware.boards.console import Console
    from torklet_firmware.commands import Commands
    from torklet_firmware.memory import Memory
    from torklet_firmware.outbox import Outbox

READ_BYTES = const(0)  # the most that one tick takes in
SESSION_TICKS = const(1)  # a host that is silent for this long has gone
_TICKS_LEFT = const(2)  # 0 with no host
_SEQUENCE = const(3)
_PUT_OFF_TICKS = const(4)
WORDS = const(5)

MOST_PUT_OFF_TICKS = const(2)  # in a row, for slow devices' sake
_REPEATS_WITHIN = const(16)  # a frame this close behind the last one is an echo of it
_ANSWER_CREDIT_BYTES = const(512)  # a host that asks is reading
_RECORDING = const(2)  # as in torklet_protocol.codes


class Link:
    def __init__(
        self, console: "Console", outbox: "Outbox", commands: "Commands", memory: "Memory"
    ) -> None:
        self._outbox = outbox
        self._credit = outbox.words[CREDIT_BYTES:]
        self._commands = commands
        self._words = memory["link"]
        received = new_bytes(self._words[READ_BYTES])
        self._parts = (self._words, memory["buses"][CROWDED:], console.read, received)
        self._frame = new_bytes(messages.MAX_COMMAND_BYTES + framing.OVERHEAD_BYTES - 2)
        fields = new_words(8)
        repeated = new_words(messages.MAX_COMMAND_BYTES)
        self._decode_parts = (
            self._words,
            framing.decode,
            memory["decoder"],
            received,
            self._frame,
            len(self._frame),
            outbox.crc_table,
        )
        self._accept_parts = (
            self._words,
            memory["journal"][STATE:],
            commands.hear_host,
            outbox.layouts.get,
            packing.unpack,
            fields,
            repeated,
        )
        self._answer_parts = (
            self._credit,
            commands.queries.get,
            commands.actions.get,
            fields,
            repeated,
            outbox.fields,
            outbox.send,
        )
        self._last_command = -1
        self._last_result = codes.DONE

    @micropython.viper
    def receive(self):
        """Handle what has arrived. With no host connected, Ctrl-C raises KeyboardInterrupt."""
        view, crowded, read, received = self._parts
        words = ptr32(view)
        if words[_TICKS_LEFT] == 1:
            self._end_session()
        elif words[_TICKS_LEFT]:
            words[_TICKS_LEFT] -= 1
        if ptr32(crowded)[0] and words[_PUT_OFF_TICKS] < MOST_PUT_OFF_TICKS:
            words[_PUT_OFF_TICKS] += 1
            return
        words[_PUT_OFF_TICKS] = 0
        count = int(read(received, words[READ_BYTES]))
        if count:
            self._take(count)

    @micropython.viper
    def _take(self, count: int):
        view, decode, decoder, received, frame, frame_bytes, table = self._decode_parts
        words = ptr32(view)
        at = 0
        while at < count:
            at = int(decode(decoder, received, at, count, frame, frame_bytes, table))
            length = ptr32(decoder)[int(framing.FRAME_BYTES)]
            if length:
                self._accept(frame, length)
        if not words[_TICKS_LEFT] and ptr8(received)[count - 1] == int(framing.CTRL_C):
            raise KeyboardInterrupt

    @micropython.viper
    def _accept(self, frame: ptr8, length: int):
        view, journal_state, hear_host, find_layout, unpack, fields, repeated = self._accept_parts
        words = ptr32(view)
        message, sequence = frame[0], frame[1]
        is_echo = (words[_SEQUENCE] - sequence) & 0xFF < _REPEATS_WITHIN
        if is_echo and words[_TICKS_LEFT] and message != int(messages.HELLO):
            return
        if ptr32(journal_state)[0] == _RECORDING:
            self._commands.journal.note_frame(self._frame, length)
        words[_SEQUENCE] = sequence
        words[_TICKS_LEFT] = words[SESSION_TICKS]
        self._outbox.has_listener = True
        hear_host()

        layout = find_layout(message)
        count = -1
        if layout:
            count = int(unpack(layout, self._frame, length, fields, repeated))
        if message == int(messages.HEARTBEAT):
            if count >= 0:
                ptr32(self._credit)[0] = ptr32(fields)[0]
                self._commands.report_status(sequence)
        elif message == int(messages.SETPOINTS):
            if count >= 0:
                self._commands.stream(fields, repeated, count)
        elif length > 2:
            self._answer(message, frame[2], count)

    @micropython.viper
    def _answer(self, message: int, request: int, count: int):
        view, find_query, find_action, fields, repeated, answer, send = self._answer_parts
        credit = ptr32(view)
        if credit[0] < _ANSWER_CREDIT_BYTES:
            credit[0] = _ANSWER_CREDIT_BYTES
        query = find_query(message)
        if query and count >= 0:
            self._last_command = -1  # it has been answered, and its number may come round again
            query(fields)
            return

        # The host repeats a command until it is acknowledged; only the first one is carried out.
        command = message << 8 | request
        if command != int(self._last_command):
            self._last_command = command
            self._last_result = codes.NOT_UNDERSTOOD
            action = find_action(message)
            if action and count >= 0:
                self._last_result = action(fields, repeated, count)
        ptr32(answer)[0] = request
        ptr32(answer)[1] = int(self._last_result)
        send(messages.ACK)
        if message == int(messages.GOODBYE):
            self._end_session()

    def _end_session(self) -> None:
        self._words[_TICKS_LEFT] = 0
        self._outbox.has_listener = False
