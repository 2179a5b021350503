"""Every byte of a session with the virtual board, each way. It also wrote session.mcap."""

from collections import Counter

import numpy as np
import pytest

from tests.frozen import SAMPLES
from torklet import TorkletError, read_log
from torklet.link import wire
from torklet.link.session import Session
from torklet.link.telemetry import TelemetryDecoder
from torklet_protocol import messages

COUNTS = {
    "host": {
        "hello": 5,
        "describe": 4,
        "heartbeat": 85,
        "subscribe": 1,
        "arm": 1,
        "setpoints": 36,
        "move": 1,
        "set_parameter": 1,
        "define_trajectory": 1,
        "write_trajectory": 1,
        "play": 2,
        "stop": 1,
        "capture": 2,
        "fetch": 31,
        "disarm": 1,
        "clear_fault": 2,
        "goodbye": 1,
    },
    "board": {
        "welcome": 5,
        "description": 4,
        "status": 84,
        "ack": 15,
        "telemetry": 132,
        "event": 9,
        "journal": 31,
    },
}


def frames(sender, *kinds):
    found = wire.Decoder().feed((SAMPLES / f"from_{sender}.bin").read_bytes())
    return [frame for frame in found if not kinds or frame.message in kinds]


class RecordedBoard:
    """A port that answers a handshake as the recorded board did."""

    name = "the recording"
    is_real_time = False

    def __init__(self, version=1):
        welcome = frames("board", messages.WELCOME)[0].payload
        self._welcome = bytes([version]) + welcome[2:]
        self._status = frames("board", messages.STATUS)[0].payload[1:]
        self._chunks = (it.payload[1:] for it in frames("board", messages.DESCRIPTION))
        self._unread, self._now_s = b"", 0.0

    def now_s(self):
        return self._now_s

    def write(self, data):
        [asked] = wire.Decoder().feed(data)
        if asked.message == messages.HELLO:
            kind, payload = messages.WELCOME, asked.payload[:1] + self._welcome
        elif asked.message == messages.DESCRIBE:
            kind, payload = messages.DESCRIPTION, asked.payload[:1] + next(self._chunks)
        else:
            kind, payload = messages.STATUS, bytes([asked.sequence]) + self._status
        self._unread += wire.encode(kind, asked.sequence, payload)

    def read(self, wait_s):
        self._now_s += wait_s
        data, self._unread = self._unread, b""
        return data


@pytest.mark.parametrize("sender", COUNTS)
def test_every_frame_is_understood_and_would_be_sent_the_same(sender):
    found, rebuilt = frames(sender), b""
    assert Counter(messages.MESSAGES[it.message][0] for it in found) == COUNTS[sender]
    for frame in found:
        payload = wire.build(frame.message, **wire.parse(frame.message, frame.payload))
        rebuilt += wire.encode(frame.message, frame.sequence, payload)
    assert rebuilt == (SAMPLES / f"from_{sender}.bin").read_bytes()


def test_the_handshake_succeeds_and_the_telemetry_means_what_was_logged():
    description = Session(RecordedBoard()).description
    assert (description.robot, description.rate_hz) == ("arm", 200)
    asked = wire.parse(messages.SUBSCRIBE, frames("host", messages.SUBSCRIBE)[0].payload)
    channels = [description.channels[index] for index in asked.channels]
    payloads = [frame.payload for frame in frames("board", messages.TELEMETRY)]
    decoded = TelemetryDecoder(channels).decode(payloads)
    ticks = [wire.parse(messages.TELEMETRY, payload).tick for payload in payloads]

    logged = read_log(SAMPLES / "session.mcap").table.dropna(subset="tick").set_index("tick")
    logged["state"] = logged["state"].cat.codes
    assert len(logged) == 130  # the other rows stand for frames that were never sent
    rows = [ticks.index(tick) for tick in logged.index]
    np.testing.assert_allclose(decoded[rows], logged[[it.name for it in channels]], atol=1e-6)


def test_a_later_protocol_asks_for_an_upgrade():
    with pytest.raises(TorkletError, match=r"protocol version 09.*upgrade Torklet"):
        Session(RecordedBoard(version=9))
