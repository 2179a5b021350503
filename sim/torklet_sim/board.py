"""A board that runs its files in a child interpreter, in lock-step with the simulated world."""

import json
import random
import tempfile
from array import array
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from torklet_chips import load_chip
from torklet_sim.adapter import USUAL_BAUD_RATE, Adapter
from torklet_sim.air import Air, Datagram
from torklet_sim.errors import SimulationError
from torklet_sim.faults.schedule import Schedule
from torklet_sim.guest import wire
from torklet_sim.guest_process import GuestProcess, GuestStuckError
from torklet_sim.hand import Hand
from torklet_sim.hardware import Hardware
from torklet_sim.interpreter import Interpreter, find_interpreter
from torklet_sim.interrupts import DeferredInterrupt
from torklet_sim.peripherals import Peripherals, RefusedError
from torklet_sim.radio import Radio
from torklet_sim.radio_requests import radio_calls, radio_handlers
from torklet_sim.requests import Handler, peripheral_handlers
from torklet_sim.serial_link import Cable
from torklet_sim.storage import Storage
from torklet_sim.watchdog import Watchdog
from torklet_sim.world import World

# A watchdog this short is the one sign of arming that shows while the motors still push nothing.
_ARMED_WATCHDOG_MS = 1000
_USB_RETRY_NS = 1_000_000  # how soon bytes that found no room are offered again
_FOR_EVER_NS = 1 << 61


class VirtualBoard:
    """Boots `main.py` from `files`. Time passes only inside `run_until`.

    What the board does depends on the seed and on when the host writes, not on the step size.
    An `interactive` board also prints its boot text, and offers the REPL when `main.py` ends.
    """

    _guest: GuestProcess
    _peripheral_handlers: dict[int, Handler]
    _stalled_until_ns: int
    _held_record: tuple[int, int, int, int] | None  # the guest's first from beyond the present

    def __init__(
        self,
        hardware: Hardware,
        files: Mapping[str, bytes],
        *,
        seed: int = 0,
        interpreter: Interpreter | None = None,
        world: World | None = None,
        interactive: bool = False,
    ) -> None:
        self._is_interactive = interactive
        self.hardware = hardware
        self._chip = load_chip(hardware.chip)
        self.interpreter = interpreter or find_interpreter()
        self._set_up(seed, world)
        with ExitStack() as cleanup:
            folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="torklet-board-"))
            self.storage = Storage(Path(folder), files, viper=self.interpreter.has_viper)
            self._boot(0, wire.POWER_ON_RESET)
            self._cleanup = cleanup.pop_all()

    def _set_up(self, seed: int, world: World | None) -> None:
        hardware = self.hardware
        self.world = world or World(hardware, seed, held=True)
        self._holds_robot = world is None
        self.hand = Hand(self.world.physics, hardware)
        self._random = random.Random(seed)
        self._unique_id = list(self._random.randbytes(6))
        is_usb = not self._chip.input_overflows
        has_adapter = self._chip.console_uart_address and not self._chip.has_usb_jtag
        self.cable = Cable(
            self._chip.link_bytes_per_s,
            has_flow_control=is_usb,
            fills_unplugged=self._chip.has_usb_jtag,
            adapter=Adapter(hardware.adapter_baud_rate) if has_adapter else None,
        )
        self._has_changed_baud_rate = False
        self._to_board, self._to_host = self.cable.to_board, self.cable.to_host
        self.air = Air(seed)
        self.faults = Schedule(self)
        self.fault_random = random.Random(f"faults {seed}")  # leaves the other noise as it was
        for bus in hardware.buses.values():
            if bus.kind == "i2c":  # the resistors on the pins that the chip fixes
                self.world.wiring.pull_up(self._chip.buses["i2c"].get(bus.id, {}).values())
        self._watchdog = Watchdog()
        self._now_ns = 0
        self.is_usable = True
        self._handlers: dict[int, Callable[[int, int, int], None]] = {
            wire.CONSOLE: self._on_console,
            wire.CONSOLE_RATE: self._on_console_rate,
            wire.SYNC: self._on_sync,
            wire.WATCHDOG: self._on_watchdog,
            wire.CALL: self._on_call,
            wire.RESET: self._on_reset,
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.is_usable = False
        self._guest.close()
        self._cleanup.close()

    @property
    def now_s(self) -> float:
        return self._now_ns / 1e9

    @property
    def input_backlog_s(self) -> float:
        return self._to_board.backlog_ns(self._now_ns) / 1e9

    def on_one_core(self) -> AbstractContextManager[object]:
        """Spares the calls of `run_until` inside it from each pinning the thread anew."""
        return self._guest.shared_core

    def restart(self, seed: int) -> None:
        """Become what a new board with this seed would be, at time 0, in the same process."""
        if not self.is_usable:
            raise SimulationError("The virtual board has stopped; start a new one.")
        with DeferredInterrupt(), self._guest.shared_core:
            self.is_usable = False
            record = self._held_record or self._read_record()
            while record[1] != wire.SYNC:  # the guest listens only when it asks for time
                self._handle(record)
                record = self._read_record()
            self._guest.reply(0, wire.RESTART)
            first_record = self._guest.read_record()
            self.storage.restore()
            self._set_up(seed, None)
            self._boot(0, wire.POWER_ON_RESET, self._guest)
            self._held_record = first_record

    def power_cycle(self) -> None:
        """Cut the board's supply, and restore it. Only its files are kept."""
        self._to_host.clear()
        self._hard_reset(self._now_ns, wire.POWER_ON_RESET)

    def stall(self, duration_s: float) -> None:
        """Stop the program for that long, or until a reset. Its peripherals carry on."""
        end_ns = round(min(self._now_ns + duration_s * 1e9, _FOR_EVER_NS))
        self._stalled_until_ns = max(self._stalled_until_ns, end_ns)

    def write(self, data: bytes) -> None:
        """Start sending to the board, behind whatever is still on its way."""
        self.cable.write(self._now_ns, bytes(data))

    def send_datagram(self, datagram: Datagram) -> None:
        self.air.to_board.send(self._now_ns, datagram)

    def take_datagrams(self) -> list[Datagram]:
        """Those that have reached their hosts."""
        return list(self.air.to_host.receive(self._now_ns))

    def run_until(self, time_s: float) -> bytes:
        """Advance to that time, and return the bytes that reached the host meanwhile."""
        if not self.is_usable:
            raise SimulationError("The virtual board has stopped; start a new one.")
        with DeferredInterrupt(), self._guest.shared_core:
            self.is_usable = False  # an exception leaves the guest in mid-request
            end_ns, received = round(time_s * 1e6) * 1000, b""
            while self.faults.is_due(end_ns):
                change_ns, change = self.faults.pop()
                received += self._advance(change_ns)
                change()
            received += self._advance(end_ns)
            self.is_usable = True
        return received

    def time_of_clock(self, ticks_us: int) -> float:
        """The simulated time, nearest to now, at which `time.ticks_us()` had that value."""
        now_us, half = self._now_ns // 1000, wire.TICKS_PERIOD // 2
        clock_us = wire.BOOT_TICKS_US + now_us - self._boot_ns // 1000
        return (now_us + (ticks_us - clock_us + half) % wire.TICKS_PERIOD - half) / 1e6

    def _advance(self, end_ns: int) -> bytes:
        self._now_ns = now_ns = max(self._now_ns, end_ns)
        advance_to, watchdog = self.world.advance_to, self._watchdog
        record = self._held_record or self._read_record()
        while record[0] <= now_ns or watchdog.due_ns <= now_ns:
            time_ns, kind, target, value = record
            if time_ns >= watchdog.due_ns:
                self._hard_reset(watchdog.due_ns, wire.WATCHDOG_RESET)
            elif handler := self._peripheral_handlers.get(kind):
                advance_to(time_ns // 1000)
                handler(target, value)
            else:
                self._handlers[kind](time_ns, target, value)
            record = self._read_record()
        self._held_record = record
        advance_to(now_ns // 1000)
        return self.cable.read(now_ns)

    def _handle(self, record: tuple[int, int, int, int]) -> None:
        """As `_advance` does, which spells it out for speed."""
        time_ns, kind, target, value = record
        if handler := self._peripheral_handlers.get(kind):
            self.world.advance_to(time_ns // 1000)
            handler(target, value)
        else:
            self._handlers[kind](time_ns, target, value)

    def _read_record(self) -> tuple[int, int, int, int]:
        try:
            return self._guest.read_record()
        except GuestStuckError:
            if not self._watchdog.is_running():
                raise
            return _FOR_EVER_NS, wire.SYNC, 0, 0  # the watchdog comes first

    def _boot(self, time_ns: int, cause: int, guest: GuestProcess | None = None) -> None:
        self._stalled_until_ns = 0
        self._boot_ns, self._reset_cause = time_ns, cause
        self._peripherals = Peripherals(self._chip, self.world.wiring, self._random)
        self._held_record = None
        self._guest = guest or GuestProcess(self.interpreter, self.storage.running)
        self._peripheral_handlers = peripheral_handlers(self._guest, self._peripherals)
        self._radio_calls: dict[str, Callable[..., object]] = {}
        if self._chip.radio:
            radio = Radio(self._chip.radio, self.air, self.fault_random)
            self._radio_calls = radio_calls(radio)
            self._handlers |= radio_handlers(self._guest, radio)

    def _describe(self) -> dict[str, Any]:
        return {
            "chip": asdict(self._chip),
            "boot_ns": self._boot_ns,
            "byte_ns": self._to_host.byte_ns,
            "reset_cause": self._reset_cause,
            "unique_id": self._unique_id,
            "is_interactive": self._is_interactive,
        }

    def _on_call(self, _time_ns: int, _target: int, length: int) -> None:
        name, arguments = json.loads(self._guest.read(length))
        calls: dict[str, Callable[..., object]] = {
            "describe": self._describe,
            "restage": self.storage.restage,
            "prepare_typed": self.storage.prepare_typed,
            "random_bytes": lambda count: list(self._random.randbytes(max(count, 0))),
            **self._radio_calls,
            "open_pin": self._peripherals.open_pin,
            "open_bus": self._peripherals.open_bus,
            "open_uart": self._peripherals.open_uart,
            "watchdog_runs": self._watchdog.is_running,
            "watch_counter": self._peripherals.watch_counter,
            "watch_gate": self._peripherals.watch_gate,
            "watch_pin": self._peripherals.watch_pin,
            "watch_encoder": self._peripherals.watch_encoder,
        }
        try:
            answer = json.dumps([None, calls[name](*arguments)]).encode()
        except (RefusedError, TypeError) as refusal:
            answer = json.dumps([str(refusal), None]).encode()
        self._guest.reply(len(answer), 0, answer)

    def _on_sync(self, time_ns: int, _target: int, room: int) -> None:
        """Grant time up to now, or up to the first byte that the guest has no room for."""
        if time_ns < self._stalled_until_ns:
            self._guest.reply(-self._stalled_until_ns)
            return
        self._to_board.receive(self._boot_ns)  # lost on a board that was still booting
        horizon_ns = min(self._now_ns, self._watchdog.due_ns)
        arrivals_ns, data = self._to_board.receive_timed(horizon_ns, room)
        if (left_ns := self._to_board.next_arrival_ns()) is not None:
            horizon_ns = min(horizon_ns, left_ns - 1 if room else time_ns + _USB_RETRY_NS)
        output_room = self.cable.room_bytes()
        counts = (wire.ENDLESS_ROOM if output_room is None else output_room) << 16 | len(data)
        self._guest.reply(horizon_ns, counts, array("q", arrivals_ns).tobytes() + data)

    def _on_console(self, time_ns: int, _target: int, length: int) -> None:
        self._to_host.send(time_ns, self._guest.read(length))

    def _on_console_rate(self, time_ns: int, _target: int, baud_rate: int) -> None:
        self._has_changed_baud_rate = True
        self.cable.set_board_baud_rate(time_ns, baud_rate)

    def _on_watchdog(self, time_ns: int, _target: int, timeout_ms: int) -> None:
        self._watchdog.feed(time_ns, timeout_ms)
        if self._holds_robot and 0 < timeout_ms <= _ARMED_WATCHDOG_MS:
            self.world.advance_to(time_ns // 1000)
            self.hand.give_way()

    def _on_reset(self, time_ns: int, _target: int, _value: int) -> None:
        self._hard_reset(time_ns, wire.HARD_RESET)

    def _hard_reset(self, time_ns: int, cause: int) -> None:
        self._watchdog.stop()
        if self._has_changed_baud_rate:
            self.cable.set_board_baud_rate(time_ns, USUAL_BAUD_RATE)
        self._guest.close()
        self.world.advance_to(time_ns // 1000)
        self.world.wiring.release_all()
        self._boot((time_ns // 1000 + 1000 * self._chip.timing.reboot_ms) * 1000, cause)
