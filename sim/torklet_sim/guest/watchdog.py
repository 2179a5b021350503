"""`machine.WDT`. The simulator keeps its time, since it outlives the guest's soft resets."""

from . import pipe, wire
from .clock import CALL_INSTRUCTIONS, catch_up
from .config import chip

_TEENSY_STEP_MS = 500
_TEENSY_LONGEST_MS = 128_000
_TEENSY_CONTROL = 0x400B8000
_TEENSY_CONTROL_AT_RESET = 0x30
_TEENSY_ENABLED = 0x04


class WDT:
    def __init__(self, id: int = 0, timeout: int = 5000) -> None:
        if id != 0:
            raise ValueError(f"WDT({id}) doesn't exist")
        if chip["port"] == "mimxrt":
            timeout = min(max(timeout, _TEENSY_STEP_MS), _TEENSY_LONGEST_MS)
            timeout -= timeout % _TEENSY_STEP_MS
        if timeout <= 0:
            raise ValueError("WDT timeout too short")
        pipe.post(catch_up(CALL_INSTRUCTIONS), wire.WATCHDOG, 0, timeout)
        pipe.flush()  # the simulator must know of it, even if the program is never heard from again

    def feed(self) -> None:
        pipe.post(catch_up(CALL_INSTRUCTIONS), wire.WATCHDOG, 0, 0)


class TeensyRegisters:
    """`machine.mem16`, of which only the bit that shows a running watchdog is modelled."""

    def __getitem__(self, address: int) -> int:
        if address != _TEENSY_CONTROL:
            raise NotImplementedError(f"the virtual board has no register at {address:#x}")
        return _TEENSY_CONTROL_AT_RESET | _TEENSY_ENABLED * bool(pipe.call("watchdog_runs"))
