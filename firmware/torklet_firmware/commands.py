"""What each of the host's messages does. `fields` are in the order of the message table."""

from torklet_firmware import deadline, playback, supervisor, writable
from torklet_protocol import codes, messages
from torklet_protocol.viper import const, micropython, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from torklet_firmware.robot import Robot

_DESCRIPTION_CHUNK_BYTES = const(400)


class Commands:
    def __init__(self, robot: "Robot", description: memoryview, window_bytes: int) -> None:
        self._robot = robot
        self._supervisor = robot.supervisor
        self._outbox = robot.outbox
        self._deadline = robot.memory["deadline"]
        self._parameters = robot.memory["parameters"]
        self._setpoints = robot.memory["setpoints"]
        self._corrections = robot.memory["correction_bounds"]
        self._description = description
        self._boot_id = robot.board.boot_id
        self._window_bytes = window_bytes
        self._saturated = -1
        self.hear_host = robot.supervisor.hear_host
        self.journal = robot.journal
        self.queries = {
            messages.HELLO: self._hello,
            messages.DESCRIBE: self._describe,
            messages.FETCH: self._fetch,
        }
        self.actions = {
            messages.SUBSCRIBE: self._subscribe,
            messages.GOODBYE: self._goodbye,
            messages.ARM: self._arm,
            messages.DISARM: self._disarm,
            messages.CLEAR_FAULT: self._clear_fault,
            messages.MOVE: self._move,
            messages.SET_PARAMETER: self._set_parameter,
            messages.DEFINE_TRAJECTORY: self._define_trajectory,
            messages.WRITE_TRAJECTORY: self._write_trajectory,
            messages.PLAY: self._play,
            messages.STOP: self._stop,
            messages.ABORT: self._abort,
            messages.CAPTURE: self._capture,
            messages.SHIFT: self._shift,
        }

    @micropython.viper
    def report_status(self, sequence: int):
        answer = ptr32(self._outbox.fields)
        words = ptr32(self._supervisor.words)
        answer[0] = sequence
        answer[1] = int(self._boot_id)
        answer[2] = ptr32(self._deadline)[int(deadline.TICK)]
        answer[3] = words[int(supervisor.STATE)]
        answer[4] = int(self._supervisor.activity())
        answer[5] = words[int(supervisor.FAULT)]
        answer[6] = words[int(supervisor.FAULT_SUBJECT)]
        answer[7] = ptr32(self._robot.player.state)[int(playback.FRAME)]
        self._outbox.send(messages.STATUS)

    def stream(self, fields: memoryview, values: memoryview, count: int) -> None:
        self._write_setpoints(fields[0], fields[1], values, count, True)

    def _hello(self, fields: memoryview) -> None:
        self._robot.telemetry.unsubscribe()
        self.journal.stop()
        answer = self._outbox.fields
        answer[0] = fields[0]
        answer[1] = messages.VERSION
        answer[2] = self._boot_id
        answer[3] = self._window_bytes
        answer[4] = len(self._description)
        answer[5] = self._deadline[deadline.TICK]
        answer[6] = self._deadline[deadline.DUE_US]
        self._outbox.send(messages.WELCOME)
        self._outbox.print(self._robot.board.warnings)

    def _describe(self, fields: memoryview) -> None:
        outbox, start = self._outbox, fields[1]
        end = start + _DESCRIPTION_CHUNK_BYTES
        if end > len(self._description):
            end = len(self._description)
        outbox.fields[0] = fields[0]
        outbox.send_with(messages.DESCRIPTION, self._description, start, end)

    def _fetch(self, fields: memoryview) -> None:
        self.journal.fetch(fields[0], fields[1], fields[2])

    def _capture(self, fields: memoryview, _values: memoryview, _count: int) -> int:
        return self.journal.start(fields[1], fields[2], fields[3], fields[4])

    def _subscribe(self, fields: memoryview, channels: memoryview, count: int) -> int:
        return self._robot.telemetry.subscribe(fields[0], fields[1], channels, count)

    def _goodbye(self, _fields: memoryview, _values: memoryview, _count: int) -> int:
        self._supervisor.part_from_host()
        self._robot.telemetry.unsubscribe()
        self.journal.stop()
        return codes.DONE

    @micropython.viper
    def _arm(self, fields: ptr32, _values: ptr32, _count: int) -> int:
        boot_id, untethered = fields[1], fields[2]
        if boot_id != int(self._boot_id):
            return int(codes.REBOOTED)  # a repeat that straddles a brown-out must not arm
        return int(self._robot.arm(untethered == 0))

    def _disarm(self, fields: memoryview, _values: memoryview, _count: int) -> int:
        if fields[1]:
            self._supervisor.release()
        else:
            self._supervisor.disarm()
        return codes.DONE

    def _clear_fault(self, _fields: memoryview, _values: memoryview, _count: int) -> int:
        return self._robot.clear_fault()

    def _move(self, fields: memoryview, values: memoryview, count: int) -> int:
        return self._write_setpoints(fields[1], fields[2], values, count, False)

    def _shift(self, fields: memoryview, _values: memoryview, _count: int) -> int:
        return self._supervisor.shift(fields[1], fields[2])

    def _set_parameter(self, fields: memoryview, _values: memoryview, _count: int) -> int:
        parameter, value = fields[1], fields[2]
        if parameter * writable.RECORD >= len(self._parameters):
            return codes.OUT_OF_RANGE
        if self._supervisor.activity() == codes.HOMING:
            return codes.BUSY  # homing has borrowed the effort limit
        words = self._robot.memory.words
        stored = writable.write_parameter(words, self._parameters, parameter, value)
        if stored != value:
            self._robot.events.post(codes.PARAMETER_SATURATED, parameter, stored)
        return codes.DONE

    def _define_trajectory(self, fields: memoryview, columns: memoryview, width: int) -> int:
        robot = self._robot
        return robot.trajectories.define(fields, columns, width, robot.player.slot_in_use())

    def _write_trajectory(self, fields: memoryview, values: memoryview, count: int) -> int:
        slot, first_frame, player = fields[1], fields[2], self._robot.player
        is_playing = slot == player.slot_in_use()
        played = player.state[playback.FRAME] if is_playing else 0
        result = self._robot.trajectories.write(slot, first_frame, values, count, played)
        if is_playing:
            player.count_frames()
        return result

    @micropython.viper
    def _play(self, fields: ptr32, _values: ptr32, _count: int) -> int:
        slot, passes, supervisor = fields[1], fields[2], self._supervisor
        refusal = int(supervisor.refusal() or self._robot.trajectories.readiness(slot, passes))
        if not refusal:
            supervisor.play(slot, passes)
        return refusal

    def _stop(self, _fields: memoryview, _values: memoryview, _count: int) -> int:
        result = self._supervisor.refusal()
        if result == codes.DONE:
            self._supervisor.halt()
        return result

    def _abort(self, _fields: memoryview, _values: memoryview, _count: int) -> int:
        self._supervisor.trip(codes.CONTROLLER_FAILED)
        return codes.DONE

    def _write_setpoints(
        self, given: int, first_joint: int, values: memoryview, count: int, streamed: bool
    ) -> int:
        refusal = self._supervisor.refusal()
        if refusal:
            return refusal
        if streamed and not given:  # only a sign that the stream is alive
            self._supervisor.expect_setpoints(True)
            return codes.DONE
        if streamed and given == codes.FOR_CONTROLLER:
            return self._robot.pass_to_controller(values, count)
        table = self._corrections if given & codes.AS_CORRECTIONS else self._setpoints
        given &= ~codes.AS_CORRECTIONS
        each = writable.count_fields(given)
        if not each or given >> codes.SETPOINT_FIELDS or count % each:
            return codes.NOT_UNDERSTOOD
        robot, joints = self._robot, count // each
        if first_joint + joints > robot.joints.number:
            return codes.OUT_OF_RANGE
        self._supervisor.expect_setpoints(streamed)
        if table is self._corrections:
            robot.player.state[playback.CORRECTED] = 1
        saturated = writable.write_setpoints(
            robot.memory.words, table, given, first_joint, joints, values
        )
        if saturated >= 0 and not (streamed and saturated == self._saturated):  # once for a stream
            self._saturated = saturated
            joint, field = saturated // codes.SETPOINT_FIELDS, saturated % codes.SETPOINT_FIELDS
            robot.events.post(codes.SETPOINT_SATURATED, joint, field)
        return codes.DONE
