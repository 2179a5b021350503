"""The gripper, through the firmware."""

import pandas as pd
import pytest
from pytest import approx

import torklet
from tests.end_to_end.robots import texts
from tests.robots.pauses import assert_only_collections_overrun
from torklet_robots.gripper import study
from torklet_robots.gripper.metrics import measure
from torklet_robots.stages import run_stages


def losing_steps(settings, duration_s):
    """The rail starts 8 mm from the board's guess, and then loses 1,000 steps: 2.5 mm."""
    robot = torklet.load_robot("gripper", {"params.rail_start": 0.032} | settings)
    return torklet.simulate(robot, duration_s=duration_s, faults=["lost-steps@0,steps=1000"])


@pytest.fixture(scope="module")
def log():
    return losing_steps({}, 4.7)


def test_ranging_homes_the_rail_and_removes_lost_steps(log):
    table = log.table
    error_m = table["truth.rail.position"] - table["rail.position"]
    homed = table.index[table["controller.phase"] == 1][1]
    assert error_m.iloc[0] == approx(-0.008, abs=1e-4)
    assert error_m[homed] == approx(0, abs=7e-4)
    assert error_m[homed:].min() == approx(-0.0025, abs=7e-4)
    assert table["controller.rail_error"].min() == approx(error_m[homed:].min(), abs=7e-4)
    assert measure(log)["rail_error_m"] == approx(0, abs=7e-4)


def test_the_loop_never_pauses_for_ranging(log):
    table = log.table.dropna(subset="tick")
    assert table["t"].diff().median() == approx(1 / 500)
    assert table["tick"].diff().max() <= 2  # a collection costs a tick
    assert_only_collections_overrun(log, most_a_second=0.7, most_late_ticks=2, longest_s=0.0055)
    assert table["loop.stale"].max() == 0
    # A tick that follows a late one closely may come before a servo's reply.
    is_after_late = table["loop.overruns"].diff(2) > 0
    assert is_after_late[table["loop.bus_errors"].diff() > 0].all()
    assert (table["sensors.range"].diff() != 0).sum() > 15 * table["t"].iloc[-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "rate_hz"), [({"controller.runs_on": "host"}, 500), ({"rate_hz": 250}, 250)]
)
def test_no_tick_is_late_with_the_controller_on_the_host_or_at_half_the_rate(settings, rate_hz):
    log = losing_steps(settings, 6.5)
    table, scores = log.table.dropna(subset="tick"), measure(log)
    assert table["t"].diff().max() == approx(1 / rate_hz)
    assert (table["tick"].diff().dropna() == 1).all()
    assert table[["loop.overruns", "loop.bus_errors", "loop.stale"]].max(axis=None) == 0
    assert scores["rail_error_m"] == approx(0, abs=7e-4)
    assert scores["force_n"] == approx(29, rel=0.1)
    assert scores["reason"] is None


def test_it_feels_the_table_and_then_grasps(log):
    assert 0 <= measure(log)["table_delay_s"] < 0.1
    assert log.table["truth.grasp_force"].iloc[-2] == approx(29, rel=0.1)
    assert not texts(log, "fault")


@pytest.mark.parametrize(
    ("key", "value"),
    [("force", -1), ("load", "wet"), ("rail_start", 0.1), ("object", "sock"), ("wrist_deg", 10)],
)
def test_a_bad_parameter_is_refused(key, value):
    with pytest.raises(torklet.InputError, match=f"params.{key}"):
        torklet.simulate(torklet.load_robot("gripper", {f"params.{key}": value}))


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    stages = [stage for stage in study.STAGES if stage not in (study.strength, study.cloth)]
    run_stages("gripper", stages, [f"--out={folder}"])
    return folder


@pytest.fixture(scope="module")
def grasps(out):
    return pd.read_csv(out / "grasps.csv", index_col="asked_n")


@pytest.mark.slow
def test_the_study_draws_its_figures(out):
    assert {it.name for it in out.glob("*.png")} == {"gripper-grasps.png", "gripper-ranging.png"}


@pytest.mark.slow
@pytest.mark.parametrize("asked_n", [5, 10, 17, 29])
def test_the_force_is_within_a_tenth(grasps, asked_n):
    extremes = grasps.loc[asked_n, ["least_force_n", "most_force_n"]]
    assert list(extremes) == approx([asked_n] * 2, rel=0.1)
    assert pd.isna(grasps["reason"][asked_n])


@pytest.mark.slow
def test_it_holds_the_load_at_29_newtons_and_drops_it_at_3(grasps):
    held, dropped = grasps.loc[29], grasps.loc[3]
    assert held.load_kg == dropped.load_kg == 1.05
    assert held.held_s >= 20
    assert held.slip_m < 0.002
    assert dropped.held_s == 0
    assert dropped.slip_m > 0.02
    assert dropped.reason == "It dropped the load."


@pytest.mark.slow
def test_the_largest_force_is_near_the_jacobians_estimate(tmp_path):
    study.strength(tmp_path)
    table = pd.read_csv(tmp_path / "strength.csv", index_col="torque_limit")
    assert table["jacobian_n"][4.1] == approx(4.1 / 0.0915, rel=0.01)  # the pad's lever, m
    assert list(table["fingertip_n"]) == approx(list(table["jacobian_n"]), rel=0.08)


@pytest.mark.slow
def test_arming_again_keeps_the_load(tmp_path):
    with torklet.connect("gripper") as board, board.record(tmp_path / "run.mcap"):
        board.arm()
        board.wait(5.5)
        board.disarm()
        board.wait(0.3)
        board.arm()
        board.wait(0.7)
    last = torklet.read_log(tmp_path / "run.mcap").table.iloc[-5]
    assert last["truth.grasp_force"] == approx(29, rel=0.1)
    assert last["truth.slip"] < 0.002


@pytest.mark.slow
def test_it_ranges_only_a_rail_at_rest(tmp_path):
    (tmp_path / "rail.csv").write_text("t,rail\n0,0.04\n1,0.06\n")
    robot = torklet.load_robot("gripper", {"params.grasp": False})
    last = torklet.simulate(robot, play=tmp_path / "rail.csv", duration_s=3.5).table.iloc[-5]
    assert last["rail.position"] == approx(0.06, abs=1e-4)
    assert last["truth.rail.position"] == approx(0.06, abs=7e-4)
