"""Calibration with the hand of `torklet board`, which lifts and turns the robot with forces."""

import re
import shutil

import pytest

import torklet
from tests.end_to_end.robots import make_robot, texts
from tests.host.calibration.rig import FREE_BODY, assert_imu_recovered, flawed_imu, saved
from tests.support.hand import Simulated
from torklet.calibration.dialogue import Dialogue
from torklet.calibration.procedure import calibrate, plan_steps
from torklet.runs import by_hand
from torklet_robots.balancer import study


class Rehearsal(Simulated):
    """Does what docs/hardware/calibration.md says. Each new connection finds the robot lifted."""

    def __init__(self, hardware):
        super().__init__(hardware)
        self._slants = iter(["+x+z", "-x+y", "-y-z", "+x+y-z"])

    def run(self, folder, *only):
        robot = torklet.load_robot(folder)
        calibrate(robot, plan_steps(robot, only), self, Dialogue(self._answer, print))

    def connect(self):
        board = super().connect()
        self._do(by_hand.lift, "+z")
        return board

    def _do(self, action, *words):
        self.wait(action(self.board, self._hardware, *words))

    def _answer(self, prompt):
        if wheel := re.search(r"Move the joint (\w+)", prompt):
            self._do(by_hand.move_joint, wheel[1], "90")
        elif side := re.search(r"Missing: (..)", prompt):
            self._do(by_hand.lift, side[1])
        elif "slant" in prompt:
            self._do(by_hand.lift, next(self._slants))
        elif "every way" in prompt:
            self._do(by_hand.tumble)
        return "y"


def stays_up(robot):
    log = torklet.simulate(robot, duration_s=2.5)
    return not texts(log, "fault") and log.table["truth.speed"].iloc[-1] > 0.3


@pytest.mark.parametrize(
    ("backwards", "friction"),
    [
        (["right.actuator", "right.sensor"], 0.01),
        pytest.param(["left.actuator"], 0.06, marks=pytest.mark.slow),
        pytest.param(["right.sensor"], 0.002, marks=pytest.mark.slow),
    ],
)
def test_a_balancer_that_is_wired_backwards_balances_once_calibrated(tmp_path, backwards, friction):
    folder = shutil.copytree(study.FOLDER, tmp_path / "mybot")
    parts = [f"{side}.{part}" for side in ("left", "right") for part in ("actuator", "sensor")]
    truth = {f"joints.{part}.sim.reversed": part in backwards for part in parts}
    truth |= {f"joints.{side}.actuator.sim.friction": friction for side in ("left", "right")}
    truth["params.speed"] = 0.4

    assert not stays_up(torklet.load_robot(folder, truth))
    Rehearsal(torklet.load_robot(folder, truth)).run(folder, "joints")
    assert stays_up(torklet.load_robot(folder, truth))


@pytest.mark.slow
def test_the_accelerometer_and_the_compass_can_be_practised(tmp_path):
    folder = make_robot(tmp_path, FREE_BODY.format(""), **flawed_imu(mounting=[0.4, -0.7, 2.0]))
    Rehearsal(torklet.load_robot(folder)).run(folder)
    assert_imu_recovered(saved(folder).imu.calibration)
