"""One joint's commands and what came of them, whichever kind of file they were in."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from torklet.fitting.loads import Load

Floats = NDArray[np.float64]

_GAP_SPACINGS = 10


@dataclass(frozen=True, eq=False)
class Recording:
    name: str
    t: Floats
    position: Floats
    goal: Floats | None
    duty: Floats | None  # a motor's; a servo finds its own from the goal
    power: Floats  # 1, or 0 while it coasts
    load: Load
    p_gain: float = 1.0  # the servo's setting, in its own unit
    supply_v: float = 1.0  # only its ratio to the other recordings' matters
    latency_s: float = 0.0  # the part of its delay that the recording loop caused

    @property
    def is_servo(self) -> bool:
        return self.duty is None

    @property
    def command(self) -> Floats:
        command = self.goal if self.is_servo else self.duty
        assert command is not None
        return command

    @cached_property
    def spacing_s(self) -> float:
        return float(np.median(np.diff(self.t)))

    def gaps(self) -> NDArray[np.intp]:
        """The samples after which the commands are unknown for too long."""
        return np.flatnonzero(np.diff(self.t) > _GAP_SPACINGS * self.spacing_s)

    def rows(self, kept: slice | NDArray[np.bool_], name: str | None = None) -> Self:
        return replace(
            self,
            name=name or self.name,
            t=self.t[kept],
            position=self.position[kept],
            goal=None if self.goal is None else self.goal[kept],
            duty=None if self.duty is None else self.duty[kept],
            power=self.power[kept],
        )
