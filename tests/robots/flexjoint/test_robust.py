"""The flexible joint's robust law: its margins on paper, and its results through the firmware."""

import numpy as np
import pytest
from scipy.signal import dlsim

import torklet
from tests.end_to_end.robots import texts
from torklet_robots.flexjoint import design, robust, sampled, study

ROBUST = study.LAWS["robust"]


def is_stable(plant, factor=1.0, delay_ticks=sampled.DELAY_TICKS):
    law = ROBUST._replace(c=factor * ROBUST.c, d=factor * ROBUST.d)
    return sampled.decay_per_s(sampled.closed(plant, law, delay_ticks)) > 0


def simulate(overrides, **options):
    robot = torklet.load_robot("flexjoint", {"params.law": "robust", **overrides})
    return torklet.simulate(robot, **options)


def test_the_law_that_is_analysed_is_the_one_that_the_board_runs():
    errors = np.random.default_rng(0).normal(size=50)
    no_pid = {"kp": 0, "ki": 0, "kd": 0, "velocity_filter_hz": np.inf}
    added, law = sampled.law(no_pid, robust.GAINS, robust.FILTERS), robust.Law()
    law.step(1.0, 1.0)
    law.forget()
    torques = list(map(law.step, errors, np.diff(errors, prepend=0) * robust.RATE_HZ))
    assert torques == pytest.approx(dlsim((*added, sampled.TICK_S), errors)[1].ravel())


@pytest.mark.parametrize("k1", design.STIFFNESSES)
def test_the_margins_are_where_the_poles_cross_over(k1):
    plant = sampled.plant(study.params_with(k1))
    found = sampled.margins(plant, ROBUST)
    least, most = found["least_gain_factor"], found["most_gain_factor"]
    assert least < 0.6 and most > 2.5 and found["phase_margin_deg"] > 25
    assert is_stable(plant, 1.02 * least) and not is_stable(plant, 0.98 * least)
    assert is_stable(plant, 0.98 * most) and not is_stable(plant, 1.02 * most)
    spare_ticks = int(found["delay_margin_ms"])
    assert is_stable(plant, delay_ticks=sampled.DELAY_TICKS + spare_ticks)
    assert not is_stable(plant, delay_ticks=sampled.DELAY_TICKS + spare_ticks + 1)


def test_it_is_stable_for_gearboxes_loads_and_delays_that_the_design_never_saw():
    rng = np.random.default_rng(0)
    for k1, share, ticks in zip(
        rng.uniform(16.7, 100, 60), rng.uniform(0.8, 1.2, 60), [1, 2, 3] * 20, strict=True
    ):
        params = study.params_with(k1)
        assert is_stable(sampled.plant({**params, "j3": share * params["j3"]}), delay_ticks=ticks)


def test_an_unknown_law_is_refused():
    with pytest.raises(torklet.InputError, match=r"params\.law is 'lqr'.*pid, robust"):
        simulate({"params.law": "lqr"})


@pytest.mark.slow
def test_the_design_finds_no_better_law_than_the_shipped_one():
    tuned = sampled.law(study.JOINT, *design.tune(study.SETTINGS["params"], study.JOINT))
    plant, times_s = sampled.plant(study.params_with(16.7)), np.arange(0, 1, 0.001)
    tips = [sampled.step_responses(sampled.closed(plant, it), times_s) for it in (tuned, ROBUST)]
    assert np.ptp(tips[0][:, 0, 1]) == pytest.approx(np.ptp(tips[1][:, 0, 1]), rel=0.005)


@pytest.mark.slow
def test_it_cuts_the_swing_by_a_quarter_within_twice_the_torque(tmp_path):
    results = study.compare_laws(tmp_path)
    for k1 in design.STIFFNESSES:
        shares = results[k1, "robust"] / results[k1, "pid"]
        assert shares.tip_peak_to_peak_mm < 0.75
        assert shares.peak_effort_nm < 2


@pytest.mark.slow
def test_it_does_so_on_a_scattered_joint_too():
    assert (study.shares_of_pid([111]) < [0.75, 2]).all(axis=None)


@pytest.mark.slow
@pytest.mark.parametrize(("k1", "most_share"), [(100.0, 0.45), (16.7, 0.75)])
def test_it_follows_a_smooth_move_more_closely_than_the_pid(k1, most_share):
    pid, found = (
        study.follow_move(k1, law, duration_s=1.5, seed=112, scatter=study.SCATTER)
        for law in study.LAWS
    )
    assert found["peak_tip_error_mm"] < most_share * pid["peak_tip_error_mm"]
    assert found["peak_effort_nm"] < 2 * pid["peak_effort_nm"]


@pytest.mark.slow
@pytest.mark.parametrize("cause", ["a sudden move", "a load near the drive's limit"])
def test_the_pid_takes_over_and_hands_back(cause, tmp_path):
    (tmp_path / "move.csv").write_text("t,motor\n0,0\n0.1,0\n0.4,0.5\n")
    if cause == "a sudden move":
        log = simulate({"params.tip_torque": 0}, play=tmp_path / "move.csv", duration_s=2)
    else:
        log = simulate({"params.tip_torque": 10}, duration_s=2)
    rows = log.table[log.table["state"] == "armed"]
    assert not texts(log, "fault")
    assert list(rows["controller.robust"].diff().dropna().loc[lambda it: it != 0])[-2:] == [-1, 1]
    assert rows["motor.position"].iloc[-1] == pytest.approx(rows["motor.target"].iloc[-1], abs=0.01)


@pytest.mark.slow
def test_only_the_pid_runs_at_another_rate():
    assert not texts(simulate({"rate_hz": 500, "params.law": "pid"}, duration_s=0.1), "fault")
    log = simulate({"rate_hz": 500}, duration_s=0.1)
    assert "controller.rate_hz of 1000" in " ".join(texts(log, "console"))
