"""The board's end of the connection: bytes in, messages handled once each, answers out."""

from array import array

from torklet_firmware import stats
from torklet_protocol import codes, framing, messages, packing
from torklet_protocol.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from torklet_firmware.boards.console import Console
    from torklet_firmware.commands import Commands
    from torklet_firmware.outbox import Outbox

_FRAME_BYTES = const(2 + 200 + 4)  # header, messages.MAX_COMMAND_BYTES and CRC
_REPEATS_WITHIN = const(16)  # a frame this close behind the last one is an echo of the past
_ANSWER_CREDIT_BYTES = const(512)  # a host that asks is reading


class Link:
    def __init__(
        self,
        console: "Console",
        outbox: "Outbox",
        commands: "Commands",
        stats_words: memoryview,
        read_bytes: int,
        session_ticks: int,
    ) -> None:
        """Reads `read_bytes` a tick at most. A host is gone after `session_ticks` of silence."""
        self._console = console
        self._outbox = outbox
        self._commands = commands
        self._stats = stats_words
        self._received = bytearray(read_bytes)
        self._frame = bytearray(_FRAME_BYTES)
        self._decoder = array("i", framing.DECODER_START)
        self._fields = array("i", range(8))
        self._repeated = array("i", range(messages.MAX_COMMAND_BYTES))
        self._session_ticks = session_ticks
        self._ticks_left = 0
        self._sequence = -1
        self._last_command = -1
        self._last_result = codes.DONE

    def receive(self) -> None:
        """Handle what has arrived. With no host connected, Ctrl-C raises KeyboardInterrupt."""
        count = self._console.read(self._received)
        if self._ticks_left:
            self._ticks_left -= 1
            if not self._ticks_left:
                self._end_session()
        if not count:
            return

        decoder, table = self._decoder, self._outbox.crc_table
        at = 0
        while at < count:
            at = framing.decode(
                decoder, self._received, at, count, self._frame, _FRAME_BYTES, table
            )
            if decoder[framing.FRAME_BYTES]:
                self._accept(decoder[framing.FRAME_BYTES])
        self._stats[stats.BAD_FRAMES] = decoder[framing.BAD_FRAMES]
        if self._received[count - 1] == framing.CTRL_C and not self._ticks_left:
            raise KeyboardInterrupt

    def _accept(self, length: int) -> None:
        message, sequence = self._frame[0], self._frame[1]
        if message == messages.HELLO:
            self._last_command = -1
        elif self._sequence >= 0 and (self._sequence - sequence) & 0xFF < _REPEATS_WITHIN:
            return
        self._sequence = sequence
        self._ticks_left = self._session_ticks
        outbox, commands, fields = self._outbox, self._commands, self._fields
        outbox.has_listener = True
        commands.hear_host()

        layout = outbox.layouts.get(message)
        count = (
            packing.unpack(layout, self._frame, length, fields, self._repeated) if layout else -1
        )
        if message == messages.HEARTBEAT:
            if count >= 0:
                outbox.credit_bytes = fields[0]
                commands.report_status(sequence)
        elif message == messages.SETPOINTS:
            if count >= 0:
                commands.stream(fields, self._repeated, count)
        elif length > framing.HEADER_BYTES:
            self._answer(message, self._frame[framing.HEADER_BYTES], count)

    def _answer(self, message: int, request: int, count: int) -> None:
        outbox, commands = self._outbox, self._commands
        if outbox.credit_bytes < _ANSWER_CREDIT_BYTES:
            outbox.credit_bytes = _ANSWER_CREDIT_BYTES
        if count >= 0 and message in commands.queries:
            commands.queries[message](self._fields)
            return

        # The host repeats a command until it is acknowledged; only the first one is carried out.
        command = message << 8 | request
        if command != self._last_command:
            self._last_command = command
            self._last_result = codes.NOT_UNDERSTOOD
            if count >= 0 and message in commands.actions:
                self._last_result = commands.actions[message](self._fields, self._repeated, count)
        outbox.fields[0] = request
        outbox.fields[1] = self._last_result
        outbox.send(messages.ACK)
        if message == messages.GOODBYE:
            self._end_session()

    def _end_session(self) -> None:
        self._ticks_left = 0
        self._sequence = -1
        self._outbox.has_listener = False
