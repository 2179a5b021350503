"""What every fault is, and how it reads its options."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from torklet_sim.errors import SetupError, suggest
from torklet_sim.hardware import Hardware, Part

if TYPE_CHECKING:
    from torklet_sim.board import VirtualBoard

_DURATIONS_S = (1e-6, 1e7)
_SPELLED_OUT = ("for", "joint", "bus")  # in words, where a fault describes itself


class Options:
    """The NAME=VALUE pairs that follow a fault's kind."""

    def __init__(self, kind: str, pairs: Sequence[str], known: Collection[str]) -> None:
        self.kind = kind
        self.given: dict[str, str] = {}
        for pair in pairs:
            name, _, value = (piece.strip() for piece in pair.partition("="))
            if name not in known:
                raise SetupError(f"{kind} has no option {name!r}. {suggest(name, known)}")
            if not value or name in self.given:
                raise SetupError(f"{kind}: give {name} one value, as in {name}=VALUE.")
            self.given[name] = value

    def number(self, name: str, default: float, low: float, high: float, unit: str = "") -> float:
        if name not in self.given:
            return default
        try:
            value = float(self.given[name])
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            raise SetupError(
                f"{self.kind}: {name} is {self.given[name]!r}. "
                f"Give a number from {low:g} to {high:g}{unit}."
            )
        return value

    def choice(self, name: str, choices: Sequence[str]) -> str:
        """The first is the default."""
        value = self.given.get(name, choices[0])
        if value not in choices:
            raise SetupError(f"{self.kind} cannot have {name}={value!r}. {suggest(value, choices)}")
        return value

    def part(self, hardware: Hardware, drivers: Sequence[str]) -> Part:
        """The first part with one of these drivers, or the one on the joint that is named."""
        parts = [part for part in hardware.parts if part.driver in drivers]
        if not parts:
            raise self.lacking(f"one of these parts: {', '.join(drivers)}", hardware)
        joints = [part.joint or "" for part in parts]
        return parts[joints.index(self.choice("joint", joints))]

    def lacking(self, need: str, hardware: Hardware) -> SetupError:
        has = ", ".join(f"{part.key} ({part.driver})" for part in hardware.parts)
        return SetupError(f"{self.kind} needs {need}. This robot has {has or 'no parts'}.")


class Fault(ABC):
    """Checked against the hardware when it is made, so that a run is refused before it starts."""

    OPTIONS: ClassVar[tuple[str, ...]] = ("for",)
    USUAL_DURATION_S: ClassVar[float] = math.inf

    def __init__(self, options: Options, hardware: Hardware) -> None:
        self.kind = options.kind
        self.target = ""  # the part, joint or bus, for the faults that have one
        self.duration_s = options.number("for", self.USUAL_DURATION_S, *_DURATIONS_S, " s")
        self._details = [f"{k}={v}" for k, v in options.given.items() if k not in _SPELLED_OUT]
        self.aim(options, hardware)

    def __str__(self) -> str:
        where = f" at {self.target}" if self.target else ""
        how_long = f" for {self.duration_s:g} s" if math.isfinite(self.duration_s) else ""
        return ", ".join([self.kind + where + how_long, *self._details])

    def aim(self, options: Options, hardware: Hardware) -> None:  # noqa: B027 - optional
        """Choose the target, and read the other options."""

    def device(self, board: "VirtualBoard") -> Any:
        """The model of the target, if that is a part."""
        return board.world.devices[self.target]

    @abstractmethod
    def begin(self, board: "VirtualBoard") -> None: ...

    def end(self, board: "VirtualBoard") -> None:  # noqa: B027 - some cannot be undone
        """Put right what `begin` broke."""
