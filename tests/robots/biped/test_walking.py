"""The biped, through the firmware."""

import numpy as np
import pytest

import torklet
from tests.end_to_end.robots import texts
from torklet_robots.biped import detector, study
from torklet_robots.biped.metrics import measure


def simulate(duration_s, **params):
    robot = torklet.load_robot("biped", {f"params.{key}": it for key, it in params.items()})
    log = torklet.simulate(robot, duration_s=duration_s, seed=20, scatter=0.05)
    assert not texts(log, "fault")
    return log


def test_it_finds_the_slope_and_walks_up_it():
    log = simulate(3.4, slope_deg=17, steps=8)
    scores, table = measure(log), log.table
    assert (scores["steps"], scores["reason"]) == (8, None)
    assert scores["slope_error_deg"] < 2
    assert table["truth.base.x"].iloc[-1] > 0.15
    assert list(table["controller.phase"].dropna().unique()) == [0, 1, 2, 3]
    assert table["loop.overruns"].max() == 0
    assert detector.altitude_rate_m_s(log, detector.stride_s(log)).max() > 0.03


@pytest.mark.slow
@pytest.mark.parametrize(
    ("slope_deg", "least_m_s"), [(0, 0.12), (10, 0.10), (15, 0.08), (20, 0.05), (-10, 0.08)]
)
def test_nine_of_ten_walk_thirty_steps(slope_deg, least_m_s):
    runs = study.runs([{"slope_deg": slope_deg}] * 10)
    assert (runs.reason.isna() & (runs.steps == 30) & (runs.speed_m_s >= least_m_s)).sum() >= 9


@pytest.mark.slow
def test_nine_of_ten_walk_onto_a_ramp_and_measure_it():
    runs = study.onto_ramp(10)
    assert (runs.reason.isna() & (runs.steps == 30) & (runs.slope_error_deg < 2)).sum() >= 9


@pytest.mark.slow
def test_raising_the_steps_begins_another_walk():
    with torklet.connect(torklet.load_robot("biped", {"params.steps": 0})) as board:
        board.arm()
        board.wait(0.6)
        assert board.read()["controller.step_state"] == 0
        board.set("params.steps", 3)
        board.wait(2)
        assert board.read()["controller.steps"] == 3


@pytest.mark.slow
def test_slopes_in_between_work_too():
    runs = study.runs([{"slope_deg": it} for it in (-5, 4, 12.5)])
    assert runs.reason.isna().all()
    assert (runs.steps == 30).all()


@pytest.mark.slow
def test_nine_of_ten_get_up():
    assert study.getting_up("front", 0) >= 9


@pytest.mark.slow
@pytest.mark.parametrize(("start", "slope_deg"), [("front", 10), ("back", 0), ("back", 10)])
def test_it_gets_up_from_either_side_and_on_a_slope(start, slope_deg):
    assert study.getting_up(start, slope_deg, robots=2) == 2


@pytest.mark.slow
@pytest.mark.parametrize("slope_deg", [20, -10])
@pytest.mark.parametrize("start_m", [0.15, 0.175])
def test_it_walks_onto_a_steep_ramp_and_over_a_crest(slope_deg, start_m):
    log = simulate(6, slope_deg=slope_deg, ramp_start=start_m, steps=18)
    scores = measure(log)
    assert (scores["steps"], scores["reason"]) == (18, None)
    assert log.table["truth.base.x"].iloc[-1] > start_m + 0.3
    assert scores["slope_error_deg"] < 2


@pytest.mark.slow
def test_pushed_over_it_gets_up_and_walks_on():
    log = simulate(13, push_n=40, push_at_s=1.5)
    assert texts(log, "console") == ["The robot has fallen."]
    assert measure(log)["stands"]
    assert log.table["controller.steps"].max() > measure(log)["steps"] + 3


@pytest.mark.slow
def test_pushed_onto_its_back_it_lies_limp_and_then_gets_up():
    log = simulate(20, push_n=40, push_deg=180, push_at_s=1)
    table = log.table
    lying = table[table["truth.base.pitch"] < -1.3].iloc[75:100]
    assert np.abs(lying.filter(regex=r"^truth.*effort")).max(axis=None) < 0.5
    assert texts(log, "console") == ["The robot has fallen."]
    assert measure(log)["stands"]
    assert table["controller.steps"].max() > measure(log)["steps"] + 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "params", [study.BALANCES["none"], {"adaptive": False, "slope_deg": 20, "ramp_start": 0.15}]
)
def test_it_falls_without_balance_or_without_adapting(params):
    assert measure(simulate(5, **params))["reason"] == "It fell."
