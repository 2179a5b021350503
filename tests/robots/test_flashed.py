"""The robots whose controllers compute in floats keep time on the 32-bit MicroPython."""

import pytest

import torklet
from tests.emulated import build
from tests.emulated.flashed import run_flashed
from tests.end_to_end.robots import texts
from tests.robots.pauses import assert_only_collections_overrun
from torklet_robots.biped import metrics as biped
from torklet_robots.quadruped import metrics as quadruped
from torklet_robots.ur5 import metrics as ur5

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not build.is_built(), reason=build.MISSING)]


def flashed(name, duration_s, arch=None, *, collects=True, settings=None):
    run = run_flashed(torklet.load_robot(name, settings), duration_s, arch)
    assert not texts(run.log, "fault")
    assert all(it.is_requested for at_s, it in run.collections if at_s > run.sleeps[0][0])
    assert (run.log.table["loop.collections"].max() > 0) == collects
    return run.log


def test_the_biped_walks_with_no_overrun():
    log = flashed("biped", 3.0)
    scores = biped.measure(log)
    assert (scores["steps"], scores["reason"]) == (8, None)
    assert log.table["loop.overruns"].max() == 0


@pytest.mark.parametrize(("rate_hz", "collects"), [(250, True), (500, False)])
def test_the_gripper_homes_with_no_overrun(rate_hz, collects):
    """No collection fits into a tick at 500 Hz, so the first waits until after 2 s."""
    table = flashed("gripper", 1.0, collects=collects, settings={"rate_hz": rate_hz}).table
    assert table["controller.phase"].max() > 0
    assert table[["loop.overruns", "loop.bus_errors", "loop.stale"]].max(axis=None) == 0


def test_the_quadruped_trots_with_no_overrun():
    log = flashed("quadruped", 3.0, "rv32imc")  # Xtensa's instructions are not counted
    assert quadruped.measure(log)["speed_m_s"] > 0.1
    assert log.table["loop.overruns"].max() == 0


def test_the_ur5_tracks_and_overruns_only_at_collections():
    log = flashed("ur5", 4.1)
    assert ur5.measure(log)["rms_error_mm"] < 2
    assert_only_collections_overrun(log, most_a_second=6, most_late_ticks=3, longest_s=0.006)
