"""What the tuning rewards. Each score plays a trajectory's frames, and is the mean over the robots.

A miss alone would give the search no direction, so near misses and near overloads count as well.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from torklet_robots.climber import model
from torklet_robots.climber.plan import FRAME_S, frames_of
from torklet_robots.climber.stand_in import StandIn, Trace

PASSES = 3
LEAP_WAIT_S = 0.12  # in the first frame, for the robot to stand still
HOP_REST_S = 0.25
ENOUGH_M_S = 0.41  # beyond this speed, only safety is rewarded

_FEET = [4, 0]  # front and rear, among a trace's points
_SPEED_WEIGHT = 3.0  # a catch with both feet has the weight 1
_FLIGHT_FRAMES, _SETTLED_FRAMES, _REST_FRAMES, _RAMP_FRAMES = 10, 8, 60, 40
_FORCE_MARGIN_N, _RANGE_MARGIN_RAD = 0.4, 0.03
_RAMP_RAD_S = 1 / 1.5  # the mean speed of the board's ramp to a first frame
_HOUSING_M = 0.011  # a motor nearer than this to the wall or the ground would touch it
_LOWEST, _HIGHEST = np.transpose(model.RANGES)[..., None]


def climb(robots: StandIn, frames: Any, enough_m_s: float = ENOUGH_M_S) -> float:
    """Several jumps up the wall, and one more after a rest, as the first one after a leap is."""
    pause = _pause(frames[-1], frames[0])
    played = np.vstack([*[frames] * PASSES, pause, frames])
    pose = model.hanging_pose(frames[0, :3] + robots.pose_error_rad / 2, robots.links)
    trace = robots.play(pose, played)
    paused, resumed = PASSES * len(frames), len(played) - len(frames)
    starts = [*range(0, paused, len(frames)), resumed]
    climbed = _in_a_row(trace, starts, len(frames), _SPEED_WEIGHT, enough_m_s)
    return float(np.mean(climbed - _harm(_part(trace, paused, resumed)) / PASSES))


def leap(climbing: Any, robots: StandIn, frames: Any) -> float:
    """From the ground onto the wall, a rest, and then the frames `climbing`."""
    pose = model.standing_pose(frames[0, :3], model.LEAP_FROM_M, robots.links)
    waiting = np.tile(frames[0], (round(LEAP_WAIT_S / FRAME_S), 1))
    frames = np.vstack([_standing(robots, pose, frames[0]), waiting, frames])
    onto_wall = np.vstack([frames, _pause(frames[-1], climbing[0])])
    trace = robots.play(pose, np.vstack([onto_wall, *[climbing] * PASSES]))
    jump = _part(trace, 0, len(onto_wall))
    height_m = jump.z[-1, 0] - model.GROUND_M
    is_up = jump.hooked[-_SETTLED_FRAMES:].all(axis=(0, 1)) & (height_m > 0.03)
    nearest_m = np.maximum(jump.x[:, _FEET].min(axis=0), 0).sum(axis=0)
    held = jump.hooked[len(frames) :].mean(axis=(0, 1)) * np.clip(height_m / 0.05, 0, 1)
    landed = 2 * _flew(jump) * held - 10 * nearest_m - _harm(jump)
    starts = range(len(onto_wall), len(trace.x) - 1, len(climbing))
    return float(np.mean(landed + is_up * _in_a_row(trace, starts, len(climbing), 0.5, ENOUGH_M_S)))


def hop(robots: StandIn, frames: Any) -> float:
    """Several jumps along the ground, each with a rest in which it stops bouncing."""
    frames = np.vstack([frames, np.tile(_rest(frames[-1])[0], (round(HOP_REST_S / FRAME_S), 1))])
    played = np.vstack([frames] * PASSES)
    trace = robots.play(model.standing_pose(frames[0, :3], model.HOP_FROM_M, robots.links), played)
    total = -_harm(trace)
    for start in range(0, PASSES * len(frames), len(frames)):
        jump = _part(trace, start, start + len(frames))
        speed_m_s = (jump.x[0] - jump.x[-1]).mean(axis=0) / (len(frames) * FRAME_S)
        heights_m = jump.z[:, _FEET] - model.GROUND_M
        cleared = np.clip(heights_m.min(axis=1).max(axis=0) / 0.035, 0, 1)
        aloft_m = np.maximum(heights_m[-_SETTLED_FRAMES:], 0).mean(axis=0).sum(axis=0)
        total += (cleared * (2 + np.minimum(speed_m_s, 0.4)) - 100 * aloft_m) / PASSES
    return float(np.mean(total))


def _in_a_row(
    trace: Trace, starts: Sequence[int], length: int, speed_weight: float, enough_m_s: float
) -> Any:
    """The mean score of jumps up the wall. Those after a miss count as nothing."""
    total, is_on = 0.0, True
    for start in starts:
        score, has_caught = _pass(_part(trace, start, start + length), speed_weight, enough_m_s)
        total, is_on = total + is_on * score, is_on & has_caught
    return total / len(starts)


def _pass(jump: Trace, speed_weight: float, enough_m_s: float) -> tuple[Any, Any]:
    """The score of one jump up the wall, and whether it ended on both feet."""
    rise_m = (jump.z[-1, _FEET] - jump.z[0, _FEET]).min(axis=0)
    speed_m_s = (jump.z[-1, _FEET] - jump.z[0, _FEET]).mean(axis=0) / ((len(jump.z) - 1) * FRAME_S)
    holds = jump.hooked[-_SETTLED_FRAMES:].mean(axis=0)
    has_caught = (holds == 1).all(axis=0)
    jumped = _flew(jump) * np.clip(rise_m / 0.04, 0, 1)
    fast = speed_weight * np.clip(speed_m_s / enough_m_s, 0, 1)
    miss_m = np.clip(jump.x[-1, _FEET], 0, 0.1).sum(axis=0)
    caught = 0.3 + holds.mean(axis=0) + fast * (0.2 + 0.8 * has_caught)
    return jumped * caught - 5 * miss_m - _harm(jump), has_caught


def _flew(jump: Trace) -> Any:
    is_free = ~jump.hooked[1:].any(axis=1) & (jump.z[1:, _FEET].min(axis=1) > model.GROUND_M)
    return np.minimum(is_free.sum(axis=0) / _FLIGHT_FRAMES, 1)


def _harm(part: Trace) -> Any:
    """Grows towards 1.5 with overloads, and with coming near a stop or grazing a motor."""
    overload_n = np.maximum(_FORCE_MARGIN_N - part.margins[1:], 0).sum(axis=(0, 1))
    beyond_rad = np.maximum(_LOWEST - part.angles, part.angles - _HIGHEST).max(axis=(0, 1))
    gap_m = np.minimum(part.x[:, 1:4], part.z[:, 1:4] - model.GROUND_M).min(axis=(0, 1))
    harm = 0.1 * overload_n + 5 * np.maximum(beyond_rad + _RANGE_MARGIN_RAD, 0)
    harm += 100 * np.maximum(_HOUSING_M - gap_m, 0)
    return 1.5 * harm / (1 + harm)


def _part(trace: Trace, first: int, last: int) -> Trace:
    return Trace(*(rows[first : last + 1] for rows in trace))


def _standing(robots: StandIn, pose: Sequence[float], first: Any) -> Any:
    """An armed robot sags until it is told to play, and the board's ramp starts from that pose.

    A leap rears up on one foot, which magnifies the wobble that this leaves.
    """
    standing = np.tile(_rest(first)[0], (robots.standing_frames, 1))
    sagged = robots.play(pose, standing).angles[-1].mean(axis=1) + robots.pose_error_rad / 3
    start = _rest(sagged)[0]
    count = 2 + round(np.abs(first - start)[:3].max() / _RAMP_RAD_S / FRAME_S)
    share = np.linspace(0, 1, count)[:, None]
    ramp = start + share**2 * (3 - 2 * share) * (first - start)
    return np.vstack([standing, frames_of(ramp[:, :3], ramp[:, 6:])])


def _pause(last: Any, first: Any) -> Any:
    """A rest after the frame `last`, and then the board's ramp to the frame `first`."""
    return np.vstack([_rest(last), _ramp(first)])


def _ramp(first: Any) -> Any:
    return np.linspace(_rest(first)[0], first, _RAMP_FRAMES)


def _rest(frame: Any) -> Any:
    """When a trajectory ends, the board holds its angles with no feed-forward."""
    return np.tile(np.r_[frame[:3], np.zeros(6)], (_REST_FRAMES, 1))
