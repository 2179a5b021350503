"""The UR5's laws, through the firmware."""

import math
from functools import cache

import pytest

import torklet
from tests.end_to_end.robots import texts
from tests.robots.pauses import assert_only_collections_overrun
from torklet_robots.stages import run_stages
from torklet_robots.ur5 import study
from torklet_robots.ur5.metrics import measure


@cache
def scores(**params):
    overrides = {f"params.{name}": value for name, value in params.items()}
    log = torklet.simulate(torklet.load_robot("ur5", overrides))
    assert texts(log, "play")[-1].endswith("ended")
    assert not texts(log, "fault")
    assert_only_collections_overrun(log, most_a_second=10, most_late_ticks=5, longest_s=0.007)
    return measure(log)


def test_hybrid_holds_its_force_and_its_circle():
    found = scores(law="hybrid")
    assert math.hypot(found["mean_force_n"] - 20, found["force_ripple_n"]) < 1
    assert found["rms_error_mm"] < 2


@pytest.mark.parametrize(
    ("key", "value"), [("law", "pd"), ("payload", -1), ("switching", "soft"), ("force", 100)]
)
def test_a_bad_parameter_is_refused(key, value):
    with pytest.raises(torklet.InputError, match=f"params.{key}"):
        torklet.simulate(torklet.load_robot("ur5", {f"params.{key}": value}))


@pytest.mark.slow
@pytest.mark.parametrize(("payload", "most_mm"), [(0, 2), (3, 3)])
def test_tracking(payload, most_mm):
    pid, fuzzy, sliding = (
        scores(law=law, payload=payload)["rms_error_mm"] for law in ("pid", "fuzzy", "sliding")
    )
    assert fuzzy <= pid < most_mm
    assert sliding < fuzzy


@pytest.mark.slow
@pytest.mark.parametrize("model_error", [-0.2, 0.2])
def test_sliding_mode_learns_a_payload_with_no_more_chatter(model_error):
    found, plain = (
        scores(law="sliding", payload=3, model_error=model_error, **changes)
        for changes in ({}, study.PLAIN_SLIDING)
    )
    assert found["rms_error_mm"] < 0.5 < plain["rms_error_mm"]
    assert found["torque_variation_nm_s"] < plain["torque_variation_nm_s"]


@pytest.mark.slow
def test_a_payload_and_a_wrong_model_show_in_computed_torque():
    right = scores(law="computed-torque")["rms_error_mm"]
    assert scores(law="computed-torque", payload=3)["rms_error_mm"] > 2 * right
    assert scores(law="computed-torque", model_error=-0.2)["rms_error_mm"] > 1.2 * right


@pytest.mark.slow
def test_the_boundary_layer_cuts_chatter(tmp_path, capsys):
    run_stages("ur5", study.STAGES, ["chatter", "pressing", f"--out={tmp_path}"])
    lines = capsys.readouterr().out.splitlines()
    sign, saturation, tanh = (float(it.split()[-2].replace(",", "")) for it in lines[:3])
    assert sign > 20 * max(saturation, tanh)
    assert {it.name for it in tmp_path.glob("*.png")} == {"ur5-chatter.png", "ur5-pressing.png"}


@pytest.mark.slow
def test_hybrid_faults_when_it_runs_off_the_table(tmp_path):
    (tmp_path / "off.csv").write_text("t,shoulder_pan\n0,0.3\n1.5,1.0\n")
    robot = torklet.load_robot("ur5", {"params.law": "hybrid", "params.path": "none"})
    log = torklet.simulate(robot, play=tmp_path / "off.csv", duration_s=1.5)
    assert "no surface to press" in " ".join(texts(log, "console"))
    armed = log.table[log.table["state"] == "armed"]["truth.flange.z"]
    assert armed.max() - armed[armed > 0].min() < 0.04
