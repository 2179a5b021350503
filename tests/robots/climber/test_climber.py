import shutil

import mujoco
import numpy as np
import pandas as pd
import pytest

import torklet
from torklet_robots.climber import codesign, figures, model, planner, stand_in, study, tuning, world
from torklet_robots.climber.dynamics import as_matrix, mechanics
from torklet_robots.climber.metrics import cycles_of, measure
from torklet_robots.climber.plan import frames_of, load_table, save_table

REAL_SPEED_M_S = 0.375
PUBLISHED_POSE = [0.00068, 0.00036, 2.5743, -1.6187, -1.2589, -1.0308]


def posed(qpos):
    built = mujoco.MjModel.from_xml_string(model.mjcf(qpos))
    data = mujoco.MjData(built)
    data.qpos = qpos
    mujoco.mj_forward(built, data)
    return built, data


def test_the_model_matches_the_authors_pose_and_energy():
    built, data = posed([*PUBLISHED_POSE, 0])
    mujoco.mj_energyPos(built, data)
    assert data.body("front").xpos[::2] == pytest.approx([0.0009, 0.1280], abs=1e-4)
    assert data.energy[0] == pytest.approx(0.1332, abs=1e-4)
    assert built.body_mass.sum() == pytest.approx(0.2906)


def test_the_planners_dynamics_are_mujocos():
    built, data = posed([*PUBLISHED_POSE, 0])
    data.qvel[:6] = [0.3, 1.0, -12.0, 25.0, -18.0, 30.0]
    mujoco.mj_forward(built, data)
    mujoco.mj_subtreeVel(built, data)
    ours = mechanics(data.qpos[:6], data.qvel[:6], as_matrix(model.LINKS))
    momenta = np.empty(built.nv)
    mujoco.mj_mulM(built, data, momenta, data.qvel)
    assert ours.inertia.full() @ data.qvel[:6] == pytest.approx(momenta[:6], abs=1e-5)
    assert ours.bias.full().ravel() == pytest.approx(data.qfrc_bias[:6], abs=1e-9)
    assert float(ours.angular_momentum) == pytest.approx(data.subtree_angmom[1, 1], abs=1e-5)


@pytest.mark.parametrize(
    ("force_x", "force_z", "steps_held"),
    [(-3.0, 5.0, 100), (5.0, -4.5, 100), (0.0, -2.1, 1), (-3.5, 5.0, 16)],  # 16 steps: 2 ms
    ids=["hanging", "pressed", "lifted", "torn off"],
)
def test_spines_hold_only_in_the_safe_region(force_x, force_z, steps_held):
    spines = world.Spines(*posed([*PUBLISHED_POSE, 0]), "front")
    assert sum(spines.step([force_x, 0.0, force_z])[0] for _ in range(100)) == steps_held


@pytest.mark.parametrize(
    ("x", "rise", "hooks"), [(0.002, -1e-4, True), (0.002, 1e-4, False), (0.004, -1e-4, False)]
)
def test_spines_hook_near_the_wall_on_the_way_down(x, rise, hooks):
    built, data = posed([0.05, *PUBLISHED_POSE[1:], 0])
    spines = world.Spines(built, data, "rear")
    data.qpos[:2] = x, data.qpos[1] + rise
    mujoco.mj_forward(built, data)
    spines.step([])
    assert data.eq_active[built.equality("rear").id] == hooks


def test_torn_spines_hook_again_only_after_leaving_the_carpet():
    built, data = posed([*PUBLISHED_POSE, 0])
    spines = world.Spines(built, data, "rear")
    *_, last = (spines.step([-9.0, 0.0, 0.0]) for _ in range(20))
    assert last[-1] == pytest.approx(0.002)  # the time in overload
    for x, hooks in ((0.001, False), (0.004, False), (0.001, True)):
        data.qpos[:2] = x, data.qpos[1] - 1e-4
        mujoco.mj_forward(built, data)
        spines.step([])
        assert data.eq_active[built.equality("rear").id] == hooks


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"start": "floor"}, r"'floor'\. Give wall, ground, open_ground or a CSV file"),
        ({"start": "wall", "shape": "tall"}, r"'tall'\. Give one of real, equal, winner"),
        ({"start": "wall", "shape": "equal"}, "no trajectories/equal.csv"),
        ({"start": "robot.toml"}, "robot.toml gives no first pose"),
    ],
)
def test_a_bad_start_or_shape_names_the_choices(params, message):
    with pytest.raises(ValueError, match=message):
        model.build(params)


@pytest.mark.parametrize("shape", ["equal", "winner"])
def test_every_shape_is_as_long_and_heavy_as_the_real_one(shape):
    built = mujoco.MjModel.from_xml_string(model.mjcf([0.0] * 7, model.SHAPES[shape]))
    assert built.body_mass.sum() == pytest.approx(0.2906)
    assert built.body_pos[:, 2].sum() == pytest.approx(0.268)


def test_frames_ask_for_no_speed_out_of_a_joints_range():
    frames = frames_of(np.tile([[-0.2], [0.1], [-0.1], [-0.3]], 3), np.zeros((4, 3)))
    assert frames[:, 3] == pytest.approx([0, 0, -75, 0])


@pytest.mark.parametrize("cc", [None, "#!/bin/sh\nexit 1\n"], ids=["missing", "broken"])
def test_tuning_says_that_it_needs_a_compiler(cc, tmp_path, monkeypatch):
    if cc:
        (tmp_path / "cc").write_text(cc)
        (tmp_path / "cc").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    stand_in._library.cache_clear()
    with pytest.raises(torklet.InputError, match="GCC or Clang"):
        study.tune(tmp_path)


@pytest.mark.parametrize("text", ["", "t,hip\n0,0\n1,-1\n", "t;hip\n", "\xff"])
def test_a_table_of_another_layout_is_not_tuned(text, tmp_path):
    (tmp_path / "climb.csv").write_text(text, "latin-1")
    with pytest.raises(torklet.InputError, match="Move it away"):
        load_table(tmp_path / "climb.csv")


def played(table, path, repeats=1):
    save_table(table, path)
    folder = shutil.copytree(study.ROBOT, path.with_suffix(""))
    shutil.copy(path, folder / "trajectories" / "climb.csv")
    return torklet.simulate(torklet.load_robot(folder, {"trajectories.climb.repeat": repeats}))


def test_a_teensy_commands_three_escs_and_a_servo():
    settings = torklet.load_robot("climber").settings
    assert (settings.board, settings.rate_hz) == ("teensy40", 500)
    assert list(settings.joints) == ["hip", "spine", "shoulder", "arms"]
    assert [bus.kind for bus in settings.buses.values()] == ["uart"] * 3


@pytest.fixture(scope="module")
def climb():
    return torklet.simulate("climber")


def test_it_makes_four_jumps_and_hangs_on(climb):
    metrics, end = measure(climb), climb.table.iloc[-1]
    assert (metrics["jumps"], metrics["hangs_on"]) == (4, 1)
    assert metrics["speed_m_s"] > REAL_SPEED_M_S
    assert end["truth.base.z"] > 0.3
    assert end["truth.front.force_z"] + end["truth.rear.force_z"] == pytest.approx(2.851, abs=0.05)
    assert (end["state"], end["loop.overruns"]) == ("armed", 0)
    assert len(cycles_of(climb)) == 4
    assert end["truth.front.overload"] == end["truth.rear.overload"] == 0


def test_it_leaps_from_the_ground_onto_the_wall_and_climbs():
    log = torklet.simulate(torklet.load_robot("climber", {"params.start": "ground"}))
    leap = log.table[log.table["t"].between(0.01, cycles_of(log)[0]["t"].iloc[0])]
    heights = leap[["truth.front.z", "truth.rear.z"]] - model.GROUND_M
    is_free = leap[["truth.front.hooked", "truth.rear.hooked"]].sum(axis=1) == 0
    assert heights.iloc[0].abs().max() < 0.001
    assert (is_free & (heights.min(axis=1) > 0.01)).sum() >= 5  # it flies, and does not step up
    metrics = measure(log)
    assert (metrics["jumps"], metrics["hangs_on"]) == (4, True)


def test_the_codesigns_winner_climbs_faster_than_the_real_shape(climb):
    winner = torklet.load_robot("climber", {"params.shape": "winner"})
    metrics = measure(torklet.simulate(winner, play="winner"))
    assert (metrics["jumps"], metrics["hangs_on"]) == (4, True)
    assert metrics["speed_m_s"] > 1.3 * measure(climb)["speed_m_s"]


@pytest.mark.slow
@pytest.mark.parametrize("wait_s", [0.3, 3.0])
def test_it_leaps_after_standing_for_a_while(wait_s, tmp_path):
    robot = torklet.load_robot("climber", {"params.start": "ground"})
    with torklet.connect(robot) as board, board.record(tmp_path / "run.mcap"):
        board.arm()
        board.wait(wait_s)
        board.play("climb")
        board.wait(2.5)
    metrics = measure(torklet.read_log(tmp_path / "run.mcap"))
    assert (metrics["jumps"], metrics["hangs_on"]) == (4, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "start", "name"),
    [("real", "wall", "climb"), ("winner", "wall", "winner"), ("real", "open_ground", "hop")],
)
def test_the_stand_in_moves_as_the_firmware_does(shape, start, name):
    robot = torklet.load_robot("climber", {"params.shape": shape, "params.start": start})
    log, links = torklet.simulate(robot, play=name, duration_s=0.7), model.SHAPES[shape]
    frames = load_table(study.ROBOT / "trajectories" / f"{name}.csv", name == "hop").to_numpy()
    frames = frames[:-1, 1:]
    if name == "hop":
        pose = model.standing_pose(frames[0, :3], model.HOP_FROM_M, links)
        frames = np.vstack([frames[:1], frames])  # the file's rest
    else:
        pose, frames = model.hanging_pose(frames[0, :3], links), np.vstack([frames] * 2)
    trace = stand_in.StandIn(np.random.default_rng(0), 0, links).play(pose, frames)
    started_s = next(event.t for event in log.events if event.kind == "play")
    rows = log.table[log.table["t"] > started_s][: len(trace.z)]
    error_m = 0.015 if name == "hop" else 0.004  # bouncing on the ground magnifies any difference
    for point, foot in ((4, "front"), (0, "rear")):
        heights = rows[f"truth.{foot}.z"].to_numpy()
        assert trace.z[:, point].mean(axis=1) == pytest.approx(heights, abs=error_m)


def test_a_robot_with_weak_motors_scores_nothing():
    weak = {f"joints.{joint}.actuator.sim.peak_torque": 0.08 for joint in model.JOINTS}
    metrics = measure(torklet.simulate(torklet.load_robot("climber", weak)))
    assert (metrics["jumps"], metrics["speed_m_s"], metrics["hangs_on"]) == (0, 0, 0)
    assert metrics["reason"] == "Jump 1 failed."


@pytest.mark.slow
def test_the_study_draws_its_figures(tmp_path, capsys):
    (tmp_path / "climber-work.png").write_text("earlier")
    study.climb(tmp_path)
    assert (tmp_path / "climber-work.1.png").read_text() == "earlier"
    figures.generations(np.array([[0.5, np.nan]]), 0.4, 0.6, tmp_path / "generations.png")
    assert "4 jumps" in capsys.readouterr().out
    assert len(list(tmp_path.glob("*.png"))) == 5


@pytest.mark.slow
def test_scattered_robots_make_ten_jumps_within_the_safe_region(tmp_path):
    study.scatter(tmp_path)
    runs = pd.read_csv(tmp_path / "scatter.csv")
    is_fast = runs["speed_m_s"] > REAL_SPEED_M_S
    assert ((runs["jumps"] == 10) & is_fast & (runs["overload_s"] < 0.002)).sum() >= 27


@pytest.mark.slow
def test_scattered_robots_get_from_the_ground_up_the_wall(tmp_path):
    study.ground(tmp_path)
    assert pd.read_csv(tmp_path / "ground.csv")["hangs_on"].sum() >= 8


@pytest.mark.slow
def test_scattered_robots_jump_along_the_ground(tmp_path):
    study.hop(tmp_path)
    runs = pd.read_csv(tmp_path / "hop-runs.csv")
    assert ((runs["hops"] == 4) & (runs["speed_m_s"] > 0.25)).sum() >= 8


@pytest.mark.slow
def test_the_fine_plan_is_fast_obeys_gravity_and_plays(tmp_path):
    plan = planner.plan_jump()
    assert plan.speed_m_s >= 0.5
    assert plan.flight_acceleration() == pytest.approx(-9.81, rel=0.01)
    flight = plan.phases[2]
    heights = [posed([*q, 0])[1].subtree_com[1, 2] for q in flight.q.T]  # by MuJoCo's masses
    times = np.linspace(0, flight.duration_s, len(heights))
    assert 2 * np.polyfit(times, heights, 2)[0] == pytest.approx(-9.81, rel=0.01)
    forces = np.hstack([phase.force for phase in plan.phases])
    for margin in (world.adhesion_margin, world.unhooking_margin):
        assert margin(forces[::2], forces[1::2]).min() > -1e-3
    assert max(np.abs(phase.torque).max() for phase in plan.phases) < 0.2501
    assert played(plan.table(), tmp_path / "plan.csv").table["truth.base.z"].max() > 0.05


@pytest.mark.slow
def test_codesign_beats_equal_links_on_the_fine_grid():
    result = codesign.codesign(generations=2)
    assert result.best.speed_m_s >= 1.3 * result.equal.speed_m_s
    assert sum(link.length_m for link in result.best.links) == pytest.approx(0.268)


@pytest.mark.slow
def test_equal_links_are_not_left_with_their_first_plan():
    coarse = planner.Planner(planner.COARSE, planner.FASTEST, max_iterations=120)
    first = coarse.solve(codesign.shape(np.zeros(7)))
    plans = codesign.retried(coarse, first, tries=12, seed=0)
    assert {plan.links for plan in plans} == {first.links}
    assert max(plan.speed_m_s for plan in plans) > 1.2 * first.speed_m_s


@pytest.mark.slow
def test_tuning_continues_from_the_robots_files(tmp_path, monkeypatch):
    unmoved = ((0, 0.0), (1, 1e-7))
    monkeypatch.setattr(study, "TUNING_ROUNDS", dict.fromkeys(study.TUNING_ROUNDS, unmoved))
    study.tune(tmp_path)
    for name in study.TUNING_ROUNDS:
        old, new = (
            pd.read_csv(it / f"{name}.csv") for it in (study.ROBOT / "trajectories", tmp_path)
        )
        pd.testing.assert_frame_equal(new, old, atol=0.01)


@pytest.mark.slow
def test_an_untuned_shape_is_judged_to_fall(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(study, "SHAPES", {"equal": model.SHAPES["equal"]})
    monkeypatch.setattr(study, "TUNING_ROUNDS", {"climb": ((1, 0.001),)})
    monkeypatch.setattr(study, "FEW_SEEDS", range(1))
    study.shapes(tmp_path)
    assert "none makes every jump" in capsys.readouterr().out
    assert (tmp_path / "equal.csv").exists()


@pytest.mark.slow
def test_tuning_makes_a_plan_survive_through_the_firmware(tmp_path):
    raw = tuning.first_table()
    *_, (_, tuned) = tuning.tune(raw, generations=100, seed=0)
    assert measure(played(raw, tmp_path / "raw.csv", repeats=4))["jumps"] < 4
    assert measure(played(tuned, tmp_path / "tuned.csv", repeats=4))["jumps"] == 4
