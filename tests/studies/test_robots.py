"""The bundled robots' studies, through the firmware."""

import ast
import sys

import numpy as np
import pytest

import torklet
from torklet.robot.folder import bundled_robots
from torklet_robots.foldbot import study
from torklet_sim.world import World

BEST = (0.03, 0.06)


@pytest.mark.parametrize("robot", ["foldbot", "pendulum"])
def test_a_study_uses_only_the_public_api(robot):
    used = set()
    for path in bundled_robots()[robot].glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            match node:
                case ast.Import(names):
                    used |= {it.name for it in names}
                case ast.ImportFrom(module, names):
                    used |= {f"{module}.{it.name}" for it in names}
                case ast.Attribute(ast.Name("torklet"), name):
                    used.add(f"torklet.{name}")
    ours = {name for name in used if name.startswith("torklet")}
    assert "torklet.sweep" in ours
    assert ours <= {"torklet", *(f"torklet.{name}" for name in torklet.__all__)}


@pytest.mark.slow
def test_the_foldbots_lifts_with_its_linkage_closed(monkeypatch):
    gaps_m, advance_to = [], World.advance_to

    def watched(world, time_us):
        advance_to(world, time_us)
        gaps_m.append(np.linalg.norm(world.data.efc_pos[:3]))  # the equality's rows come first

    monkeypatch.setattr(World, "advance_to", watched)
    best, built, equal = (
        study._lift_m({study.L2: l2, study.L4: l4}) for l2, l4 in (BEST, *study.PROTOTYPES)
    )
    assert best >= 0.010
    assert built >= 0.005
    assert equal < 0.005
    assert 0 < max(gaps_m) < 0.0005


@pytest.mark.slow
def test_the_best_lift_is_no_numerical_accident():
    *lengths, step = np.abs(list(study.sensitivity(*BEST).values()))
    assert max(lengths) < 0.02
    assert 0 < step < 0.1


@pytest.mark.slow
def test_the_published_sine_lifts_nothing():
    assert study.published_lift_m() < 1e-4


@pytest.mark.slow
def test_a_foldbot_that_tips_or_cannot_close_has_no_lift():
    robot = torklet.load_robot("foldbot", {"params.tail_mass": 0.3})
    table = torklet.sweep(robot, {study.L2: [0.04, 0.2]}, duration_s=2, jobs=1)
    assert table.lift_m.isna().all()
    assert table.tipped[0]
    assert table.reason[0] == "It tipped over."
    assert "cannot close" in table.reason[1]


@pytest.mark.slow
def test_the_study_compares_with_a_tracker_export(tmp_path, monkeypatch, capfd):
    """The export is made up from a simulation, in centimetres and 0.1 s late."""
    frames = torklet.simulate("foldbot", duration_s=2.5).table.iloc[::3]
    rows = (
        f"{t + 0.1:.4f}\t0\t{100 * z + 3:.4f}\n" for t, z in frames[["t", "truth.imu.z"]].values
    )
    export = tmp_path / "tracker.txt"
    export.write_text("mass A\nt\tx\ty\n" + "".join(rows))
    arguments = [f"--out={tmp_path}", f"--tracker={export}", "--unit=cm"]
    monkeypatch.setattr(sys, "argv", ["study", *arguments])
    study.main()
    shift_s = capfd.readouterr().out.split("shifted by ")[1].split()[0]
    assert float(shift_s) == pytest.approx(-0.1, abs=0.01)
    assert (tmp_path / "foldbot-tracker.png").is_file()
