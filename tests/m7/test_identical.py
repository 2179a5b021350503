"""The same bits on CPython, the PC's MicroPython and the Cortex-M7, where nothing is boxed."""

import json

import pytest

from tests.m7 import guest
from tests.m7.scenes import scene

KERNELS = (
    *("attitude", "imu", "feedback", "limits", "pd", "playback", "corrections", "guards"),
    *("vigil", "checks", "telemetry", "outbox", "link", "deadline", "framing", "packing"),
    *("quadrature", "h_bridge", "hobby_servo", "as5600", "mpu", "ak8963", "words"),
)


def play(agreed_result, seed, ticks, is_wild):
    bundle, steps = scene(seed, ticks, is_wild)
    checksums = agreed_result(bundle, guest, {"steps.json": json.dumps(steps).encode()})
    assert len({sent for _, sent in checksums}) > ticks // 3


def test_every_kernel_of_the_tick(agreed_result, emulator):
    play(agreed_result, 0, 120, is_wild=False)
    play(agreed_result, 0, 60, is_wild=True)
    wanted = {name for name in emulator.names if set(name.split(".")) & set(KERNELS)}
    assert len(wanted) > 60
    assert wanted - set(emulator.executed) == set()


@pytest.mark.slow
@pytest.mark.parametrize("is_wild", [False, True])
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_longer_runs(agreed_result, seed, is_wild):
    play(agreed_result, seed, 300, is_wild)
