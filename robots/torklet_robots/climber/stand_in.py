"""A fast stand-in for the virtual board: sixteen scattered robots play a table of frames at once.

Tuning needs about a million jumps, which would take MuJoCo half a day. stand_in.c has the same
chain, constraints, spines and sampled PD in vector instructions. The tests hold it to the firmware.
"""

import ctypes
import shutil
import subprocess
import tempfile
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import numpy as np

from torklet import InputError
from torklet_robots.climber import model, world
from torklet_robots.climber.model import LINKS, Link

ROBOTS = 16

_FOLDER = Path(__file__).parent
_COMMAND_AGE_S = 0.0005  # either way: from a command's arrival to the nearest run of an ESC's PD
_SKEW_S = 0.0001  # between the three ESCs
_JITTER_S = 0.0003  # either way; about twice what the virtual board shows
_FULL_IMPEDANCE = 0.95  # of MuJoCo's default solimp
_LONGEST_STAND_FRAMES = 2500
_FRICTION_AT = 7  # in the setting
_ROW_ENDS = np.cumsum([5, 5, 3, 2, 2])


class Trace(NamedTuple):
    """Each is indexed by frame, by point, joint or foot, and by robot."""

    x: Any  # of the rear foot, the three joints and the front foot
    z: Any
    angles: Any
    hooked: Any  # front, then rear
    margins: Any  # N: each foot's least adhesion margin during the frame


class StandIn:
    """Sixteen builds of the robot, each with its own masses, motors, carpet and command timing."""

    def __init__(
        self, random: np.random.Generator, scatter: float, links: tuple[Link, ...] = LINKS
    ) -> None:
        def factors(*shape: int) -> Any:
            return random.uniform(1 - scatter, 1 + scatter, (*shape, ROBOTS))

        joints = len(model.JOINTS)
        ages_s = random.uniform(-_COMMAND_AGE_S, _COMMAND_AGE_S, ROBOTS)
        ages_s[::2] = 0  # the worst case: jitter decides which run of the PD gets each command
        ages_s = ages_s + random.uniform(-_SKEW_S, _SKEW_S, (joints, ROBOTS))
        inertias = _inertias(links, factors(len(links) + len(world.FEET)))
        # A thinner pile makes up for the millimetre by which a foot here may differ from MuJoCo's.
        reaches_m = world.REACH_M * random.uniform(1 - 6 * scatter, 1, ROBOTS)
        seeds = random.random(ROBOTS)
        self._builds = np.vstack([*inertias, factors(joints), ages_s, reaches_m, seeds])
        self._places = factors()  # of the distance from the wall
        self.links, self._setting = links, _setting(links).copy()
        self._setting[_FRICTION_AT] *= random.uniform(1 - 2 * scatter, 1 + 2 * scatter)
        # How this batch starts, for the scores to use.
        self.standing_frames = 5 + int(_LONGEST_STAND_FRAMES * random.random() ** 3)  # mostly short
        self.pose_error_rad = random.uniform(-scatter, scatter)

    def play(self, pose: Sequence[float], frames: Any) -> Trace:
        """From rest at the qpos `pose`. A frame is a trajectory's row without its time."""
        angles = np.cumsum(pose[2:6])
        start = np.tile(np.r_[pose[:2], angles, np.sin(angles), np.cos(angles)], (ROBOTS, 1)).T
        start[0] += np.minimum(pose[0], model.LEAP_FROM_M) * (self._places - 1)
        robots = np.vstack([self._builds, start]).astype(np.float32, order="C")
        frames = np.ascontiguousarray(frames, np.float32)
        rows = np.empty((len(frames) + 1, _ROW_ENDS[-1], ROBOTS), np.float32)
        _library().play(
            self._setting.ctypes, robots.ctypes, frames.ctypes, len(frames), rows.ctypes
        )
        return Trace(*np.split(rows, _ROW_ENDS[:-1], axis=1))


def _inertias(links: Sequence[Link], heaviness: Any) -> list[Any]:
    """The chain's constants in link angles. A place on a link is complex: along + i·normal."""
    lengths, masses, along, normal, inertias = np.transpose(links)
    on_links = np.tril(np.tile(lengths, (4, 1)), -1) + np.diag(along + 1j * normal)
    places = np.vstack([on_links, lengths, 0 * lengths])[..., None]  # part, link, robot
    masses = np.r_[masses, model.FRONT_FOOT_KG, model.REAR_FOOT_KG][:, None] * heaviness
    centre = (masses[:, None] * places).sum(0) / masses.sum(0)
    coupling = np.einsum("pr,pir,pjr->ijr", masses, places - centre, np.conj(places - centre))
    coupling[range(4), range(4)] += inertias[:, None] * heaviness[:4]
    coupling = coupling.reshape(-1, ROBOTS)
    return [masses.sum(0), centre.real, centre.imag, coupling.real, coupling.imag]


@cache
def _setting(links: tuple[Link, ...]) -> Any:
    built = mujoco.MjModel.from_xml_string(model.mjcf([0.0] * 7, links))
    settings = tomllib.loads((_FOLDER / "robot.toml").read_text(encoding="utf-8"))
    joints = [settings["joints"][name] for name in model.JOINTS]
    actuator, step_s = joints[0]["actuator"], built.opt.timestep
    settling_s = _FULL_IMPEDANCE * built.eq_solref[0, 0]
    lines = [
        [margin(0, 0), margin(1, 0) - margin(0, 0), margin(0, 1) - margin(0, 0)]
        for margin in (world.adhesion_margin, world.unhooking_margin)
    ]
    return np.hstack(
        [
            [step_s, round(1 / actuator["sim"]["pd_rate_hz"] / step_s), -built.opt.gravity[2]],
            [1 / settling_s**2, 2 / settling_s, world.TEAR_S, model.GROUND_M, model.FRICTION],
            [_JITTER_S, model.FOOT_RADIUS_M, actuator["peak_torque"]],
            [joint[gain] for gain in ("kp", "kd") for joint in joints],
            [link.length_m for link in links],
            [built.body(foot).invweight0[0] for foot in world.FEET],
            *lines,
        ]
    ).astype(np.float32)


@cache
def _library() -> Any:
    if not shutil.which("cc"):
        raise InputError("Tuning needs a C compiler named cc. Install GCC or Clang.")
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "stand_in.so")
        flags = ["-O2", "-march=native", "-fno-math-errno", "-w", "-shared", "-fPIC"]
        if subprocess.run(["cc", *flags, "-o", library, _FOLDER / "stand_in.c"]).returncode:
            raise InputError("cc could not compile stand_in.c. Tuning needs GCC or Clang as cc.")
        return ctypes.CDLL(str(library))
