"""The quadruped walks, on seeds that neither its trot nor its gains were chosen with."""

import numpy as np
import pytest
from pytest import approx

import torklet
from tests.end_to_end.robots import connect, texts
from torklet_robots.quadruped import gait, study
from torklet_robots.quadruped.metrics import measure


def walk(overrides, duration_s=5.0, **options):
    robot = torklet.load_robot("quadruped", overrides)
    return torklet.simulate(robot, duration_s=duration_s, **options)


def test_it_trots_forwards_and_keeps_its_period():
    log = walk({}, 3.0)
    scores = measure(log)
    assert scores["speed_m_s"] > 0.1
    assert scores["off_course_deg"] < 10
    assert not texts(log, "fault")
    assert log.table["loop.collections"].max() > 0
    assert log.table[["loop.overruns", "loop.bus_errors"]].max(axis=None) == 0


@pytest.mark.slow
def test_nine_of_ten_scattered_robots_walk_fast_and_straight():
    assert sum(study.walk(seed, {})[1]["passes"] for seed in study.SEEDS) >= 9


@pytest.mark.slow
def test_the_corrections_level_and_steer_a_robot_with_short_left_legs():
    knees = {
        f"joints.{leg}_left_knee.actuator.sim.angles": [-1.69, 1.45] for leg in ("front", "rear")
    }
    open_loop, corrected = (walk(knees | law).table.tail(50) for law in (study.OPEN_LOOP, {}))
    for column in ("truth.base.roll", "truth.base.yaw"):
        assert abs(corrected[column].mean()) < 0.5 * abs(open_loop[column].mean())


@pytest.mark.slow
def test_it_learns_to_steer_against_the_pull_of_crooked_horns():
    log, scores = study.walk(209, study.crooked_horns(209))  # with no trim, it stays 0.06 rad off
    assert scores["passes"]
    assert log.table["truth.base.yaw"].tail(160).mean() == approx(0, abs=0.025)


@pytest.mark.slow
def test_it_turns_as_asked():
    yaw = walk({"params.turn": -0.2}).table["truth.base.yaw"]
    assert yaw.iloc[-1] == approx(-1.0, abs=0.25)


@pytest.mark.slow
def test_a_stored_trot_is_the_one_that_the_search_tried(tmp_path):
    robot = study.searchable_copy(tmp_path)
    study.write_trot(gait.PARAMETERS, tmp_path / "tried.csv")
    stored = np.genfromtxt(tmp_path / "tried.csv", delimiter=",", names=True)
    tried = torklet.simulate(robot, duration_s=2).table.tail(25)
    assert list(stored[0])[1:] == list(stored[-1])[1:]
    for joint in ("front_left_hip", "rear_left_knee"):
        for end in (np.min, np.max):
            assert end(tried[f"{joint}.target"]) == approx(end(stored[joint]), abs=0.02)


@pytest.mark.slow
def test_a_pause_of_its_slow_loop_is_not_taken_for_a_lost_host():
    pauses = [f"gc-pause=150@{0.5 + 0.305 * number}" for number in range(8)]
    assert not texts(walk({}, 3.0, faults=pauses), "fault")


@pytest.mark.slow
def test_it_trots_from_its_switch():
    board, cable = connect("quadruped")
    with board:
        board.wait(0.2)
        board.flip_switch()
        cable.unplug()
        cable.board.run_until(cable.board.now_s + 3)
        assert cable.truth("base.x") > 0.3
