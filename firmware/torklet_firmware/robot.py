"""The parts of the firmware put together, and the order in which a tick runs them."""

from torklet_firmware import feedback, guards, limits, pd
from torklet_firmware.commands import Commands
from torklet_firmware.devices import Devices
from torklet_firmware.events import Events
from torklet_firmware.link import Link
from torklet_firmware.memory import Joints, Memory, load_words
from torklet_firmware.outbox import Outbox
from torklet_firmware.playback import Player
from torklet_firmware.standalone import Standalone
from torklet_firmware.supervisor import FAULT, FAULT_SUBJECT, STATE, Supervisor
from torklet_firmware.telemetry import Telemetry
from torklet_firmware.trajectories import Trajectories
from torklet_protocol import codes
from torklet_protocol.viper import micropython, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torklet_firmware.boards.board import Board

_DEVICE_FAULTS = (
    codes.DEVICE_MISSING,
    codes.DEVICE_SILENT,
    codes.DEVICE_ALARM,
    codes.FEEDBACK_LOST,
)


class Robot:
    def __init__(self, board: "Board", settings: "dict[str, Any]") -> None:
        """Load the bundle that `settings` describes, and start its devices, disarmed."""
        self.rate_hz = rate_hz = settings["rate_hz"]
        # The largest array comes first, while the heap is still in one piece.
        pool = load_words("trajectories.bin", settings["pool_words"])
        words = load_words("memory.bin", settings["memory_words"])
        self.memory = memory = Memory(words, settings["blocks"])
        self.joints = joints = Joints(memory)
        self.board = board
        self._feedback = memory["feedback"]
        self._guards = memory["guards"]
        self._limits = memory["limits"]
        self._pd = memory["pd"]
        self._quaternion = memory["quaternion"]
        self._max_tilt = settings["max_tilt"]
        self._alarm = memory["alarm"]
        self._blind_joint = -1

        self.outbox = Outbox(board.console, memory["outbox"])
        self.events = Events(self.outbox, memory["deadline"])
        self.telemetry = Telemetry(memory, self.outbox)
        self.trajectories = Trajectories(
            memory["slots"], pool, joints.number, rate_hz, settings["bundled_trajectories"]
        )
        self.player = Player(memory, joints, self.trajectories, rate_hz)
        self.supervisor = Supervisor(memory, joints, self.player, self.events)
        self._standalone = Standalone(self) if len(memory["standalone"]) else None
        with open("description.bin", "rb") as file:
            commands = Commands(self, memoryview(file.read()), settings["window_bytes"])
        self._link = Link(board.console, self.outbox, commands, memory)
        self.devices = Devices(board, memory, settings["devices"])

    def start_devices(self) -> int:
        missing = self.devices.start()
        if missing < 0:
            return codes.DONE
        self._check_alarm()  # it may say which of a driver's parts it was
        self.supervisor.trip(codes.DEVICE_MISSING, missing)
        return codes.FAULT_LATCHED

    def tick(self, elapsed_ticks: int) -> None:
        """One period's work. `elapsed_ticks` is 1, unless periods were missed."""
        # Two guards, so that the host is still heard when a driver raises at every tick.
        try:
            self._sense(elapsed_ticks)
        except Exception as error:
            self._recover(error)
        try:
            self._link.receive()
            self._control(elapsed_ticks)
        except Exception as error:
            self._recover(error)
        self.telemetry.update(elapsed_ticks)
        self.outbox.flush(elapsed_ticks)

    def arm(self, tethered: bool) -> int:
        # Checked first, so that what would trip at once never gets power.
        self._check_pose(self.supervisor.words[STATE] == codes.ARMED)
        result = self.supervisor.arm(tethered)
        if result == codes.DONE:
            self.board.watchdog.start()
        return result

    def clear_fault(self) -> int:
        words = self.supervisor.words
        fault, subject = words[FAULT], words[FAULT_SUBJECT]
        self.supervisor.clear_fault()
        if fault not in _DEVICE_FAULTS:
            return codes.DONE
        self._stop_holding()  # what follows stalls the loop
        self._alarm[0] = 0
        self.devices.recover(subject if fault == codes.DEVICE_SILENT else -1)
        return self.start_devices()

    def shut_down(self) -> None:
        """Leave the outputs safe with no loop to look after them."""
        self.supervisor.disarm()
        self._stop_holding()
        self.board.watchdog.relax()

    @micropython.viper
    def _sense(self, elapsed_ticks: int):
        joints = self.joints
        silent_device = self.devices.sense(elapsed_ticks)
        self._blind_joint = feedback.update(
            self._feedback,
            joints.count,
            joints.fresh,
            joints.position,
            joints.velocity,
            joints.number,
            self.rate_hz,
            elapsed_ticks,
        )
        if ptr32(self._alarm)[0]:
            self._check_alarm()
        if int(silent_device) >= 0:
            self.supervisor.trip(codes.DEVICE_SILENT, silent_device)

    @micropython.viper
    def _control(self, elapsed_ticks: int):
        joints, supervisor = self.joints, self.supervisor
        if self._standalone:
            self._standalone.update()
        if ptr32(supervisor.words)[int(STATE)] == int(codes.ARMED):
            self._check_pose(True)
            supervisor.update(elapsed_ticks)
        if int(self._blind_joint) >= 0:
            self._brake_blind_joints()
        limits.update(
            self._limits,
            joints.power,
            joints.homed,
            joints.position,
            joints.demand_position,
            joints.demand_velocity,
            joints.target,
            joints.target_velocity,
            joints.number,
            self.rate_hz,
        )
        pd.update(
            self._pd,
            joints.power,
            joints.position,
            joints.velocity,
            joints.target,
            joints.target_velocity,
            joints.demand_effort,
            joints.effort,
            joints.number,
        )
        for drive in self.devices.actuators:
            drive()

    @micropython.viper
    def _check_pose(self, armed: bool):
        joints = self.joints
        if int(self._blind_joint) >= 0:
            self.supervisor.trip(codes.FEEDBACK_LOST, self._blind_joint)
        joint = guards.joint_past_limit(
            self._guards, joints.position, joints.homed, joints.number, armed
        )
        if int(joint) >= 0:
            self.supervisor.trip(codes.JOINT_LIMIT, joint)
        max_tilt = int(self._max_tilt)
        if max_tilt and int(guards.tilt(self._quaternion)) > max_tilt:
            self.supervisor.trip(codes.TILT_LIMIT)

    def _check_alarm(self) -> None:
        if self._alarm[0]:
            self.supervisor.trip(codes.DEVICE_ALARM, self._alarm[0] - 1)
            self._alarm[0] = 0

    def _brake_blind_joints(self) -> None:
        for joint in range(self.joints.number):
            at = joint * feedback.RECORD
            if (
                self._feedback[at + feedback.AGE_TICKS]
                >= self._feedback[at + feedback.MAX_AGE_TICKS]
            ):
                self.supervisor.stop_holding(joint)

    def _recover(self, error: Exception) -> None:
        """After an exception in the firmware or a driver, no loop is trusted to hold a joint."""
        known = self.supervisor.words[STATE] == codes.FAULT
        self.supervisor.trip(codes.EXCEPTION)
        self._stop_holding()
        if not known:
            self.outbox.print(memoryview(self.board.traceback(error)))

    def _stop_holding(self) -> None:
        for joint in range(self.joints.number):
            self.supervisor.stop_holding(joint)
        self.devices.make_safe()
