"""The real driver on a virtual Teensy, judged by the simulator's truth."""

import math

import pytest
from pytest import approx

import torklet
from tests.end_to_end.robots import AT_ZERO, make_robot, model
from tests.firmware.drivers.drives.robots import device, esc_joint, esc_robot
from torklet.errors import InputError
from torklet_sim.devices import moteus

HANGING = {"axis": "1 0 0"}
WEIGHT_NM = 0.1 * 9.81 * 0.05  # of a level bar


def test_three_controllers_at_500_hz(bench):
    homed = {"home": AT_ZERO | {"position": 1.0}}
    joints = esc_joint(0), esc_joint(1, zero=3.1, reversed=True), esc_joint(2, joint=homed)
    board, cable = bench(**esc_robot(*joints, board="teensy40"))
    board.read()  # the loop's counts start here
    board.arm()
    board.move({"j0": -4.0, "j1": -0.7, "j2": 1.5})
    board.wait(0.8)
    truth = [cable.truth(f"j{number}.position") for number in range(3)]
    assert truth == approx([-4, -0.7, 0.5], abs=1e-3)
    values = board.read()
    assert values["j1.position"] == approx(-0.7, abs=1e-3)
    assert (values["loop.overruns"], values["loop.bus_errors"], board.fault) == (0, 0, None)


@pytest.mark.parametrize("rate_hz", [500, pytest.param(1000, marks=pytest.mark.slow)])
def test_six_torque_drives_resolve_20_bits(bench, rate_hz):
    sim = {"encoder_bits": 20, "rotor_inertia": 0.004}
    joints = [esc_joint(n, mode="torque", reversed=n % 2 == 1, sim=sim) for n in range(6)]
    board, cable = bench(**esc_robot(*joints, rate_hz=rate_hz))
    board.read()  # the loop's counts start here
    board.arm()
    board.move({f"j{number}": 0.1 * number - 0.3 for number in range(6)})
    board.wait(1.5)
    values = board.read()
    for number in range(6):
        truth = cable.truth(f"j{number}.position")
        assert truth == approx(0.1 * number - 0.3, abs=2e-5)
        assert values[f"j{number}.position"] == approx(truth, abs=math.tau / 2**20)
    assert (values["loop.overruns"], values["loop.bus_errors"]) == (0, 0)


@pytest.mark.parametrize("mode", ["pd", "torque"])
def test_live_gains_feedforward_cap_and_measured_effort(bench, mode):
    joint = esc_joint(mode=mode, reversed=True, travel_per_turn=math.pi)
    board, cable = bench(**esc_robot(joint), xml=model(["j0"], **HANGING))
    board.arm()
    for kp, feedforward in ((4, 0), (8, 0), (8, -0.2)):
        board.set("joints.j0.kp", kp)
        board.move({"j0": 0}, feedforward={"j0": feedforward})
        board.wait(0.5)
        assert cable.truth("j0.position") == approx((feedforward - WEIGHT_NM) / kp, abs=4e-4)
        assert board.read()["j0.effort"] == approx(WEIGHT_NM, abs=0.01)
    board.set("joints.j0.max_effort", 0.02)
    board.wait(0.05)
    assert cable.truth("j0.effort") == approx(0.02, rel=0.01)


def test_the_controllers_own_acceleration_limit_is_lifted(bench):
    light = esc_joint(joint={"control": "velocity"}, sim={})
    board, cable = bench(**esc_robot(light))
    board.arm()
    board.move(velocity={"j0": 60.0})
    board.wait(0.06)  # in which the factory's 50 turns/s² would reach 19 rad/s
    assert cable.board.world.data.qvel[0] > 45


def test_a_wheel_passes_512_turns(bench):
    joint = esc_joint(joint={"control": "velocity"})
    board, cable = bench(**esc_robot(joint))
    device(cable, "j0")._offset -= 510  # as if it had been turning for a while
    board.arm()
    board.move(velocity={"j0": -60.0})
    board.wait(0.8)
    assert device(cable, "j0").status()[1] < -513
    assert board.read()["j0.velocity"] == approx(-60, rel=0.01)


@pytest.mark.parametrize(("delay_us", "is_given_up"), [(50, False), (260, True)])
def test_a_reply_that_begins_a_tick_late_does_not_mistime_the_rest(tmp_path, delay_us, is_given_up):
    sim = {"encoder_bits": 20, "rotor_inertia": 0.002, "reply_delay_us": delay_us}
    wheel = {"control": "velocity", "velocity_filter_hz": 500.0}
    robot = esc_robot(esc_joint(kp=0, joint=wheel, mode="torque", sim=sim), rate_hz=1000)
    robot["buses"]["u0"]["baud_rate"] = 1_500_000 if is_given_up else 1_200_000
    for key in ("stored_kp", "stored_kd"):
        del robot["joints"]["j0"]["actuator"][key]
    with torklet.connect(make_robot(tmp_path, model(["j0"]), **robot)) as board:
        board.arm()
        board.move(velocity={"j0": 10.0})
        board.wait(0.2)
        with board.record(tmp_path / "run.mcap"):  # the host's messages make some ticks long
            board.wait(0.3)
    table = torklet.read_log(tmp_path / "run.mcap").table
    spikes = (table["j0.velocity"] - 10).abs() > 1
    assert spikes.sum() <= is_given_up  # the reply that was given up can be mistimed itself
    assert (table["loop.bus_errors"].nunique() > 1) == is_given_up


def test_misses_faults_and_the_timeout(bench):
    board, cable = bench(**esc_robot(esc_joint(joint={"safe_action": "hold"})))
    esc = device(cable, "j0")
    board.read()  # the loop's counts start here
    board.arm()
    esc.replies_to_drop = 1
    board.wait(0.1)
    assert (board.state, board.read()["loop.bus_errors"]) == ("armed", 1)

    def recovers_from(text):
        board.wait(0.1)
        assert text in board.fault
        assert "joints.j0.actuator" in board.fault
        board.clear_fault()
        board.arm()
        goal = cable.truth("j0.position") + 0.2
        board.move({"j0": goal})
        board.wait(0.5)
        assert (board.fault, cable.truth("j0.position")) == (None, approx(goal, abs=2e-3))

    esc.replies_to_drop = 30
    recovers_from("does not answer")
    esc.trip(38)
    recovers_from("fault 38: it is too hot")
    esc.trip(49)
    recovers_from("fault 49: its position error passed servo.fault_position_error")
    esc.trip(50)
    recovers_from("fault 50: its velocity error passed servo.fault_velocity_error")
    esc.trip(77)
    recovers_from("no name here")
    esc.receive = lambda *_: None  # deaf, and so silent too
    board.wait(0.15)
    del esc.receive
    assert esc.mode == moteus.TIMED_OUT
    recovers_from("does not answer")


def test_a_pause_past_the_timeout_is_named(bench):
    def pause_once(files):
        files["main.py"] = PAUSE + files["main.py"]

    board, _ = bench(pause_once, **esc_robot(esc_joint()))
    board.arm(untethered=True)
    board.wait(0.6)
    assert "timed out: it had no command for 0.1 s" in board.fault


PAUSE = b"""
import time
from torklet_firmware.boards.serial_bus import SerialBus
send, drive_commands = SerialBus.send, [0]
def pausing_send(self, line, count):
    if count > 80:  # a stop is shorter
        drive_commands[0] += 1
        if drive_commands[0] == 100:
            time.sleep_ms(150)
    send(self, line, count)
SerialBus.send = pausing_send
"""


def test_brake_and_coast(bench):
    wheel = {"control": "velocity"}
    joints = esc_joint(0, joint=wheel), esc_joint(1, joint=wheel | {"safe_action": "brake"})
    board, cable = bench(**esc_robot(*joints))
    board.arm()
    board.move(velocity={"j0": 10.0, "j1": 10.0})
    board.wait(0.4)
    board.disarm()
    board.wait(0.3)
    assert cable.board.world.data.qvel == approx([10, 0], abs=0.05)  # a reading has more noise


def test_a_wrong_id_is_named(bench):
    board, _ = bench(**esc_robot(esc_joint(sim={"id": 2})))
    assert "on bus u0 at id 1) does not answer" in board.fault


def test_a_baud_rate_that_it_has_not_stored_is_named(bench):
    robot = esc_robot(esc_joint(sim={"baud_rate": 921_600}))
    robot["buses"]["u0"]["baud_rate"] = 2_000_000
    fault = bench(**robot)[0].fault
    assert "does not answer" in fault
    assert "uart.baud_rate" in fault


@pytest.mark.parametrize(("mode", "speed"), [("pd", 0), ("torque", 10)])
def test_once_timed_out_it_damps_only_with_the_last_commands_kd(bench, mode, speed):
    board, cable = bench(**esc_robot(esc_joint(mode=mode)))
    board.arm()
    board.wait(0.02)
    esc = device(cable, "j0")
    esc.receive = lambda *_: None
    board.wait(0.12)
    cable.board.world.data.qvel[0] = 10
    board.wait(0.2)
    assert (esc.mode, cable.board.world.data.qvel[0]) == (moteus.TIMED_OUT, approx(speed, abs=0.05))


@pytest.mark.parametrize(
    ("joint", "text"),
    [
        (esc_joint(kp=30.0), r"j0.kp.* can be 20 at most.*stored_kp to 188.7"),
        (esc_joint(kd=0.5), r"j0.kd.* can be 0.4 at most.*stored_kd to 15.72"),
        (esc_joint(kp=0.0), "needs a kp"),
        (esc_joint(joint={"ki": 1.0}), "has no effect"),
    ],
)
def test_gains_that_it_cannot_give_are_refused(tmp_path, joint, text):
    with pytest.raises(InputError, match=text):
        torklet.load_robot(make_robot(tmp_path, **esc_robot(joint)))
