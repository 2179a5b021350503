"""What a controller on the host commands. It never waits, since it runs inside the link's pump."""

import math
from typing import Any

from torklet.errors import InputError, suggest
from torklet.link.exchange import Request
from torklet.link.session import Session
from torklet.runs.setpoints import ByJoint, setpoint_messages
from torklet_protocol import codes, messages


class Handle:
    """The twin of `torklet_firmware.user.handle.Handle`."""

    def __init__(self, session: Session, params: dict[str, Any], channels: list[str]) -> None:
        self.params = params
        self.joints = [joint.name for joint in session.description.joints]
        self._session = session
        self._logged = dict.fromkeys(channels, math.nan)
        self._has_streamed = False
        self._request: Request | None = None
        self._answered_s = -math.inf
        self._should_play = False

    def move(
        self,
        position: ByJoint = None,
        *,
        velocity: ByJoint = None,
        feedforward: ByJoint = None,
        kp: ByJoint = None,
        kd: ByJoint = None,
    ) -> None:
        self._stream((position, velocity, feedforward, kp, kd), 0)

    def correct(
        self, position: ByJoint = None, *, velocity: ByJoint = None, feedforward: ByJoint = None
    ) -> None:
        self._stream((position, velocity, feedforward), codes.AS_CORRECTIONS)

    def play(self, trajectory: str, *, repeat: bool | int | None = None) -> None:
        held = self._session.description.trajectories
        names = [entry.name for entry in held]
        if trajectory not in names:
            raise InputError(
                f"The board holds no trajectory {trajectory}. {suggest(trajectory, names)}"
            )
        slot = names.index(trajectory)
        passes = held[slot].passes
        if repeat is not None:
            passes = 0 if repeat is True else max(1, min(0xFFFF, int(repeat)))
        self._command(messages.PLAY, slot=slot, passes=passes)

    def stop(self) -> None:
        self._command(messages.STOP)

    def is_playing(self) -> bool:
        """What was last asked for, until a status has come that knows of it."""
        session = self._session
        if self._request and self._request.answer:
            self._request, self._answered_s = None, session.port.now_s()
        if self._request or session.status_asked_s < self._answered_s:
            return self._should_play
        return session.status.activity in (codes.RAMPING, codes.PLAYING)

    def log(self, **values: float) -> None:
        for name, value in values.items():
            if name not in self._logged:
                raise InputError(f"{name} is not in CHANNELS. Declare it there with its unit.")
            self._logged[name] = float(value)

    def _stream(self, given: tuple[ByJoint, ...], flag: int) -> None:
        for fields in setpoint_messages(self._session.description.joints, given):
            self._session.exchange.stream(**fields | {"fields": fields["fields"] | flag})
            self._has_streamed = True

    def _command(self, message: int, **fields: Any) -> None:
        if self._request:
            self._session.exchange.withdraw(self._request)
        self._should_play = message == messages.PLAY
        self._request = self._session.exchange.submit(message, **fields)
