import math
import subprocess
import sys

import numpy as np
import pytest

import torklet
from tests.end_to_end.robots import I2C, IMU, connect, make_robot, motor_joint, servo_joint
from torklet.errors import InputError
from torklet.flashing import flash
from torklet.runs.by_hand import lift, tumble

# A post on a ball, which stays up for no time at all. It has a flap to put back, too.
TOPPLER = """<mujoco><compiler angle="radian"/><worldbody>
  <geom type="plane" size="1 1 1"/>{obstacle}
  <body pos="0 0 0.02" euler="0 0 0.5"><freejoint/><site name="imu"/>
    <geom size="0.02" mass="0.05"/>
    <geom type="box" size="0.02 0.02 0.04" pos="0.01 0.005 0.07" mass="0.4"/>
    <body pos="0 0 0.12"><joint name="arm" axis="0 0 1" range="-1.5 1.5"/>
      <geom size="0.005" pos="0.01 0 0" mass="0.01"/></body>
  </body></worldbody></mujoco>"""
WALL = '<geom type="box" size="0.1 0.1 0.1" pos="2 0 0.1"/>'
SWITCHED = {
    "sensors": {"go": {"driver": "digital", "pin": 4}},
    "standalone": {"switch": "go", "play": "wave"},
    "files": {"trajectories/wave.csv": "t,arm\n0,0\n5,0.5\n"},
}


def toppler(folder, obstacle="", **settings):
    xml = TOPPLER.format(obstacle=obstacle)
    return make_robot(folder, xml, buses=I2C, imu=IMU, safety={"max_tilt": 0.8}, **settings)


def tilt(cable):
    return math.acos(math.cos(cable.truth("base.roll")) * math.cos(cable.truth("base.pitch")))


def topple(board, cable):
    board.arm()
    board.move({"arm": 1.0})
    board.wait(1.0)
    assert "tilt" in board.fault
    assert tilt(cable) > 1.2


def test_a_fallen_robot_is_stood_up_as_its_imu_sees_and_held_until_it_is_armed(tmp_path):
    board, cable = connect(toppler(tmp_path, joints={"arm": motor_joint(safe_action="coast")}))
    with board:
        topple(board, cable)
        place = [cable.truth("base.x"), cable.truth("base.y")]
        with board.record(tmp_path / "up.mcap"):
            board.stand_up()
        board.clear_fault()
        board.wait(0.5)
        assert tilt(cable) < 0.002
        assert [cable.truth(f"base.{axis}") for axis in "xyz"] == pytest.approx(
            [*place, 0.02], abs=0.002
        )
        assert cable.truth("arm.position") == pytest.approx(0, abs=0.02)
        topple(board, cable)  # so the second arming has let it go

    table = torklet.read_log(tmp_path / "up.mcap").table
    felt, true = (
        np.arccos(np.cos(table[f"{imu}.roll"]) * np.cos(table[f"{imu}.pitch"]))
        for imu in ("imu", "truth.imu")
    )
    assert true.iloc[0] > 1.2
    assert abs(felt - true).max() < 0.08


@pytest.mark.slow
def test_among_obstacles_it_goes_back_to_its_start_and_a_holding_servo_is_not_forced(tmp_path):
    arm = servo_joint(25) | {"safe_action": "hold"}
    board, cable = connect(toppler(tmp_path, WALL, joints={"arm": arm}))
    with board:
        topple(board, cable)
        held = cable.truth("arm.position")
        board.stand_up()
        pose = [cable.truth(f"base.{name}") for name in ("x", "y", "z", "yaw")]
        assert pose == pytest.approx([0, 0, 0.02, 0.5], abs=0.002)
        assert cable.truth("arm.position") == pytest.approx(held, abs=0.03)
        assert held > 0.5


@pytest.mark.slow
def test_a_lifted_robot_stays_up_with_free_joints_when_armed_until_it_is_stood_up(tmp_path):
    robot = torklet.load_robot(
        make_robot(tmp_path, TOPPLER.format(obstacle=""), buses=I2C, imu=IMU)
    )
    board, cable = connect(robot.folder)
    with board:
        for side, ups in (("-y", [0, -9.81, 0]), ("x-z", [6.94, 0, -6.94]), ("+z", [0, 0, 9.81])):
            board.wait(lift(cable.board, robot, side))
            assert [board.read()[f"imu.a{axis}"] for axis in "xyz"] == pytest.approx(ups, abs=0.5)
        board.arm()
        board.move({"arm": 0.1})
        board.wait(0.5)
        assert cable.truth("arm.position") == pytest.approx(0.1, abs=0.02)
        assert 0.1 < cable.truth("base.z") < 0.2
        board.disarm()
        board.wait(tumble(cable.board, robot) + 0.5)
        board.stand_up()
        assert [cable.truth("base.z"), tilt(cable)] == pytest.approx([0.02, 0], abs=0.002)
        for side in ("up", "+x-x", "+"):
            with pytest.raises(InputError, match="Name the side"):
                lift(cable.board, robot, side)


def test_a_switch_can_be_flipped_and_an_armed_robot_is_not_picked_up(tmp_path):
    board, cable = connect(make_robot(tmp_path, **SWITCHED))
    with board:
        board.wait(0.1)
        board.flip_switch()
        assert board.state == "armed"
        with pytest.raises(InputError, match="Disarm it"):
            board.stand_up()
        with pytest.raises(InputError, match=r"no switch 'og'.*go"):
            board.flip_switch("og")
        board.flip_switch("go")
        assert board.state == "disarmed"
        with pytest.raises(InputError, match="cannot be lifted"):
            tumble(cable.board, torklet.load_robot(tmp_path))


@pytest.mark.slow
def test_the_balancer_starts_again_from_its_switch_once_it_is_stood_up():
    board, cable = connect("balancer")
    with board:
        board.wait(0.5)
        board.flip_switch()
        cable.board.world.data.qvel[0] = 4  # a kick
        board.wait(1.5)
        assert board.fault
        assert tilt(cable) > 1
        board.stand_up()
        board.flip_switch()
        board.flip_switch()
        board.wait(3)
        assert board.state == "armed"
        assert tilt(cable) < 0.1
        board.flip_switch()
        board.wait(2)
        assert tilt(cable) > 1  # it was balancing, and not held


@pytest.mark.slow
def test_the_served_board_obeys_what_is_typed(tmp_path):
    robot = toppler(tmp_path, **SWITCHED)
    command = [sys.executable, "-m", "torklet", "board", robot]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **pipes) as process:

        def answer(line):
            print(line, file=process.stdin, flush=True)
            return process.stdout.readline()

        try:
            port = [process.stdout.readline() for _ in range(3)][1].split()[-1]
            flash(torklet.load_robot(robot), port)
            assert "is no command" in answer("jump")
            assert "no switch 'stop'" in answer("switch stop")
            assert "in the air" in answer("lift")
            assert "every way" in answer("tumble")
            assert "It stands" in answer("stand")
            assert answer("switch") == "go is on.\n"
            with torklet.connect(port=port) as board:
                while not board.fault:
                    board.wait(0.1)
                assert "tilt" in board.fault
                with pytest.raises(InputError, match="only on a virtual board"):
                    board.stand_up()
                assert "It stands" in answer("stand")
                assert abs(board.read()["imu.pitch"]) < 0.05
                answer("release")
                while abs(board.read()["imu.pitch"]) < 0.5:
                    board.wait(0.1)
            process.stdin.close()
            with torklet.connect(port=port) as board:  # the end of its input does not end it
                assert board.state == "fault"
        finally:
            process.terminate()
    assert process.returncode == 0
