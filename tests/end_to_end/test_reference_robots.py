import numpy as np
import pandas as pd

import torklet
from tests.end_to_end.robots import rms, texts, time_of
from torklet_sim.guest import wire


def test_the_pendulum_follows_its_sine_across_the_clock_wrap():
    log = torklet.simulate("pendulum", duration_s=2.5)
    table, started_s = log.table, time_of(log, "sine started")
    playing = table[table.t > started_s]
    sine = 0.8 * np.sin(np.pi * (playing.t - started_s))
    assert rms(playing["truth.arm.position"] - sine) < 0.03
    assert rms(playing["imu.roll"] - playing["truth.imu.roll"]) < 0.03
    assert table["loop.overruns"].max() == table["loop.dropped_frames"].max() == 0
    wrap_s = (wire.TICKS_PERIOD - wire.BOOT_TICKS_US) / 1e6
    assert playing.tick.iloc[0] / 1000 < wrap_s < playing.tick.iloc[-1] / 1000 - 0.5
    assert table.tick.diff().nunique() == 1


def test_the_foldbot_hops():
    log = torklet.simulate("foldbot", duration_s=2)
    height_m = log.table["truth.imu.z"]  # at the skid's end, which lifts
    assert 0.005 < height_m.max() - height_m.iloc[0] < 0.015
    is_aloft = height_m - height_m.iloc[0] > 0.005
    assert (is_aloft.astype(int).diff() == 1).sum() == 2  # once a second
    assert not texts(log, "fault")


def test_a_run_depends_on_its_seed_and_not_on_the_interpreter(tmp_path, monkeypatch):
    def run(name, seed):
        log = torklet.simulate("pendulum", duration_s=0.2, seed=seed, out=tmp_path / name)
        return log.table, (tmp_path / name).read_bytes()

    table, data = run("first", 1)
    assert run("again", np.int64(1))[1] == data
    assert not run("other", 2)[0]["imu.gx"].equals(table["imu.gx"])
    monkeypatch.setenv("TORKLET_MICROPYTHON", "cpython")
    pd.testing.assert_frame_equal(run("fallback", 1)[0], table, check_exact=True)


def test_a_slow_bus_shows_as_overruns():
    robot = torklet.load_robot("pendulum", {"buses.motion.frequency_hz": 150_000})
    assert torklet.simulate(robot, duration_s=0.3).table["loop.overruns"].max() > 30
