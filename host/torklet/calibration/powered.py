"""What only power can show. Each step asks first, and powers one joint."""

from typing import Any

import numpy as np

from torklet.calibration.bench import Bench, rounded
from torklet.calibration.dialogue import Refused
from torklet.calibration.fitting import Floats, wander
from torklet.calibration.joints import Ruler, motor_direction
from torklet.robot.joint import GAINS, Home, Joint
from torklet.runs.board import Board

_EFFORT_SHARES = (0.05, 0.1, 0.2, 0.35)
_PUSH_S, _PUSH_STEP_S = 0.2, 0.01
_SETTLE_S, _MOST_SETTLES = 0.2, 15
_GLANCE_S = 0.06
_GENTLE_MOVES_PER_S = 16  # in least moves: 0.8 rad/s
_STEPPER_MOVES = 3
_SERVO_STOPS = (0.5, 0.25, 0.75)  # of its travel, clear of ends that may prove to be wrong
_LARGEST_SERVO_RESIDUAL_MOVES = 1.5

# Armed where it stands, with no search for home and no ends, since neither can be trusted yet.
_FREE: dict[str, Any] = {
    "control": "position",
    "range": None,
    "home": Home(method="pose", position=0.0),
}


def check_motor(bench: Bench, name: str) -> None:
    """Make a motor's `reversed` agree with its sensor's."""
    joint = bench.robot.settings.joints[name]
    pose = "with any wheels off the ground" if joint.is_endless else "where it carries no load"
    bench.user.permit(
        f"Switch the motors' supply on. Let the joint {name} rest {pose}, and let go of it. May its"
        f" motor nudge it both ways, for {_PUSH_S:g} s and with {_EFFORT_SHARES[-1]:.0%} of its"
        " effort at most?"
    )
    # With no gains there is no loop, so a motor that is the wrong way round cannot run away.
    # A nudge that moves nothing is a finding here, and no fault.
    open_loop = dict.fromkeys(GAINS, 0.0) | _FREE | {"safe_action": "brake", "breakaway": False}
    board = _ready(bench, name, joint.model_copy(update=open_loop))
    least_move = Ruler.of(joint).least_move
    moves: dict[int, float] = {}
    for share in _EFFORT_SHARES:
        for sign in (1, -1):
            if sign not in moves:
                moved = _push(board, name, sign * share * joint.effort_limit, least_move)
                if abs(moved) > least_move / 2:
                    moves[sign] = moved
    board.disarm(release=True)
    if len(moves) < 2 or moves[1] * moves[-1] > 0:
        raise bench.refusal(
            f"{name} did not follow the nudges both ways. It must rest {pose}. If it kept still,"
            " check the motor's supply and wires, and its driver's STBY or SLEEP pin. If another"
            " joint moved, their motors are swapped."
        )
    bench.user.say(f"Pushed forwards it went {moves[1]:+.3f} {joint.unit}; back, {moves[-1]:+.3f}.")
    bench.save(motor_direction(name, joint, is_right=moves[1] > 0))


def check_stepper(bench: Bench, name: str) -> None:
    joint = bench.robot.settings.joints[name]
    ruler = Ruler.of(joint)
    distance = _STEPPER_MOVES * ruler.least_move
    bench.user.permit(
        f"{name} cannot feel a hand. May it move {distance / ruler.size:.0f} {ruler.name}, either"
        " way, while you watch?"
    )
    board = _ready(bench, name, _slowed(joint, _FREE))
    _go(board, name, joint, 0.0, distance)
    board.disarm(release=True)
    is_right = bench.user.is_so(f"Did {name} move in its positive direction?")
    bench.save(motor_direction(name, joint, is_right))


def calibrate_hobby_servo(bench: Bench, name: str) -> None:
    joint, key = bench.robot.settings.joints[name], f"joints.{name}"
    servo: Any = joint.actuator
    ruler = Ruler.of(joint)
    bench.user.permit(
        f"{name} reports nothing, so you must measure it. May it go to its rest angle, and then"
        " slowly through the middle half of its range?"
    )
    board = _ready(bench, name, _slowed(joint, {}))
    sent = np.interp(_SERVO_STOPS, (0, 1), joint.travel or servo.travel())
    measured = []
    try:
        for start, goal in zip([servo.rest, *sent], sent, strict=False):
            _go(board, name, joint, start, goal)
            pulse_us = np.polyval(np.polyfit(servo.angles, servo.pulse_us, 1), goal)
            question = f"The pulse is {pulse_us:.0f} µs. Where is {name}, in {ruler.name}?"
            measured.append(bench.user.number(question) * ruler.size)
            if board.fault:
                raise bench.refusal(f"{name} did not hold its position.")
    finally:
        bench.disconnect()

    line = np.polyfit(sent, measured, 1)
    residual = float(np.std(np.polyval(line, sent) - measured))
    if not 0.2 < abs(line[0]) < 5 or residual > _LARGEST_SERVO_RESIDUAL_MOVES * ruler.least_move:
        raise Refused(
            f"Those positions do not follow the pulses. Check that {name} moved freely, and give"
            f" them in {ruler.name}, with their signs."
        )
    angles = rounded(np.polyval(line, servo.angles))
    values = {
        f"{key}.actuator.angles": angles,
        f"{key}.actuator.rest": np.clip(servo.rest, *sorted(angles)),
    }
    if joint.range:
        values[f"{key}.range"] = np.clip(joint.range, *sorted(angles))
    bench.user.say(f"Residual {residual:.4f} {joint.unit}.")
    bench.save(values)


def _ready(bench: Bench, name: str, joint: Joint) -> Board:
    board = bench.start_one_joint(name, joint)
    if board.fault:
        raise bench.refusal(f"{name} cannot be powered.")
    return board


def _slowed(joint: Joint, changes: dict[str, Any]) -> Joint:
    return joint.model_copy(update=changes | {"max_speed": _speed(joint), "safe_action": "coast"})


def _speed(joint: Joint) -> float:
    return min(joint.speed_limit, _GENTLE_MOVES_PER_S * Ruler.of(joint).least_move)


def _go(board: Board, name: str, joint: Joint, start: float, goal: float) -> None:
    board.arm()
    board.move({name: goal})
    board.wait(abs(goal - start) / _speed(joint) + 2 * _SETTLE_S)


def _push(board: Board, name: str, effort: float, enough: float) -> float:
    """How far a brief push moves the joint from rest."""
    for _ in range(_MOST_SETTLES):
        resting = _watch(board, name, 2 * _SETTLE_S)
        if wander(resting) < enough / 4:
            break
    else:
        raise Refused(f"{name} keeps moving by itself. Let it rest where it carries no load.")
    beyond_noise = max(enough / 2, 4 * resting.std())
    board.arm()
    start = _watch(board, name, _GLANCE_S).mean()  # arming may have set the position
    end_s = board.time_s + _PUSH_S
    while board.time_s < end_s:
        board.stream(feedforward={name: effort})  # a stream ends by itself if this program hangs
        if abs(_watch(board, name, _PUSH_STEP_S).mean() - start) > beyond_noise:
            break
    board.disarm()
    return float(_watch(board, name, _GLANCE_S).mean() - start)


def _watch(board: Board, name: str, duration_s: float) -> Floats:
    """Positions from `read`, which is quick enough to end a push by."""
    positions = []
    for _ in range(round(duration_s / _PUSH_STEP_S)):
        board.wait(_PUSH_STEP_S)
        positions.append(board.read()[f"{name}.position"])
    return np.array(positions)
