"""The worst tick's Cortex-M7 instructions: attitude, playback, PD, safety and one frame."""

import contextlib
import functools
import json
import math
import tempfile
from array import array
from collections import Counter
from pathlib import Path

from tests.benchmarks.tick_guest import start_playing
from tests.m7.emulator import firmware_emulator
from tests.support.bundles import IMU, bundle_of, document, motor
from tests.support.memory_board import MPU, start_robot
from torklet_firmware import telemetry, vigil
from torklet_firmware.robot import Robot
from torklet_protocol import codes
from torklet_sim.loader import write_files

MOST_INSTRUCTIONS = {3: 16_000, 12: 25_000}  # by the number of joints

# Reading sensors, hearing the host and writing to pins or the port are no part of the measure.
_LEFT_OUT = (".drivers.", ".devices.", ".feedback.", ".link.", "._sense", ".flush")
_RATE_HZ, _FRAME_RATE_HZ = 1000, 500
# Emulated stretches, each longer than the filter's cycle: on the opening ramp with the filter in
# a hurry, taking its first means, at rest, and settled in motion. CPython runs the ticks between.
_STRETCHES = (5, 1200, 3100, 3600)
_STRETCH_TICKS = 50
_MOVES_FROM_TICK = 3300
_PHASES = {
    *("close_world_sums", "level", "close_body_sums", "measure_at_rest", "measure_in_motion"),
    *("collect", "measure", "judge", "steer", "_ease", "_advance", "check_joints", "encode"),
}


def worst_tick_instructions(joints):
    """Those that were executed, and those charged for calls into the runtime."""
    return sum(worst_tick(joints))


@functools.cache
def worst_tick(joints):
    """Its instructions in two parts: executed, which is a count, and charged, an estimate."""
    counts = tick_counts(joints)
    ran = {name.rpartition(".")[2] for executed, _ in counts for name in executed}
    assert ran >= _PHASES, _PHASES - ran
    return max(((executed.total(), charged.total()) for executed, charged in counts), key=sum)


def tick_counts(joints, stretch_ticks=_STRETCH_TICKS):
    """For each emulated tick, the instructions executed and charged, by function."""
    robot, emulator, counts = _playing_robot(joints), firmware_emulator(), []
    for tick in range(_STRETCHES[-1] + stretch_ticks):
        _move(robot, tick)
        if not any(0 <= tick - start < stretch_ticks for start in _STRETCHES):
            robot.tick(1)
            continue
        robot.memory["vigil"][vigil.WAIT_TICKS] = 1  # its turn may fall on any stage of the filter
        emulator.executed.clear()
        emulator.charged.clear()
        with emulator.running():
            robot.tick(1)
        counts.append((_measured(emulator.executed), _measured(emulator.charged)))
    # The counts mean nothing unless it did all its work to the end.
    assert robot.supervisor.activity() == codes.PLAYING
    assert not robot.memory["telemetry"][telemetry.DROPPED_FRAMES]
    assert robot.board.console.written_bytes > 14 * joints
    return counts


def _measured(counts):
    return Counter({name: n for name, n in counts.items() if not any(map(name.count, _LEFT_OUT))})


def _move(robot, tick):
    """The joints follow their targets, and late in the run the body starts to rock."""
    for joint, encoder in robot.board.encoders.items():
        encoder.level = round(robot.joints.target[joint] / 2**20 * 4096 / math.tau)
    swing = round(900 * math.sin(tick / 40)) if tick > _MOVES_FROM_TICK else tick % 3
    sample = array("h", [32 + swing, -48, 4096, 0, 3, swing - 2, 5])
    sample.byteswap()
    robot.board.i2c.writeto_mem(MPU, 0x3B, sample.tobytes())


def _playing_robot(joints):
    """Every tick has an IMU sample, and a frame with every channel."""
    lines = [",".join(["t", *(f"j{index}" for index in range(joints))])]
    lines += [
        f"{frame / _FRAME_RATE_HZ}" + f",{0.1 * math.cos(math.tau * frame / 170):.9f}" * joints
        for frame in range(171)
    ]
    settings = document(
        [motor(index, ki=0.5, stall_s=1.0) for index in range(joints)],
        imu=IMU | {"rate_hz": _RATE_HZ, "compass": {"driver": "ak8963", "bus": "i2c"}},
        safety={"max_tilt": 1.0, "watch_imu": True},
    )
    bundle = bundle_of(settings, wave="\n".join(lines))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_files(bundle.files, Path(folder))
        return start_playing(start_robot(Robot, json.loads(bundle.files["settings.json"])))
