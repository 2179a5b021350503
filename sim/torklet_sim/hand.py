"""A person's hand, which stands a fallen robot up, holds it in the air, or moves a limp joint.

It only applies forces, so every sensor sees one consistent motion. To stand the robot up, it lifts
it, turns it upright while it puts the joints back, sets it down, and holds it.
"""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from torklet_sim.engine import mujoco
from torklet_sim.hardware import Hardware
from torklet_sim.physics import Floats, Physics

_GRIP_RAD_S = 40.0  # the natural frequency of what it holds
_SPEED_RAD_S = 3.0  # at most; a gyro's narrowest range is 4.4
_ACCELERATION_M_S2 = 2.0
_SHORTEST_MOVE_S = 0.4
_STILL_S = 0.5  # after setting it down, for an attitude filter to settle
_RESISTING = 0.15  # rad or m. A joint that stays this far off is held by its motor
_FRICTION_ERROR = 0.02  # at this error, it pushes as hard as the joint's dry friction
_WHEEL_OFFSET_M = 0.002  # from its axis to its centre of mass, at most
# Of 10 s³ - 15 s⁴ + 6 s⁵, which starts and ends with no speed and no acceleration.
_PEAK_SPEED, _PEAK_ACCELERATION = 1.875, 5.774
_INVERSE = np.array([1, -1, -1, -1])  # times a quaternion

_Joint = mujoco.mjtJoint


@dataclass(frozen=True)
class _Move:
    start_s: float
    duration_s: float
    origin: Floats  # as qpos
    change: Floats  # as qvel times a second

    @property
    def end_s(self) -> float:
        return self.start_s + self.duration_s


class Hand:
    """Made while the world is in its starting pose."""

    def __init__(self, physics: Physics, hardware: Hardware) -> None:
        self._physics, self._model = physics, physics.model
        self._hardware = hardware
        self._start = physics.data.qpos.copy()
        self._moves: list[_Move] = []
        self._lets_go_when_down = False
        self._is_aloft = False
        self._tumbles: np.random.Generator | None = None

    @property
    def can_lift(self) -> bool:
        return self._base() is not None

    def stand_up(self) -> float:
        """Begin, and return the seconds until the robot stands still. It is held until `let_go`."""
        if self._physics.is_held:
            return 0.0
        model, data = self._model, self._physics.data
        joints = _robots_joints(model, self._hardware)
        base = _free_base(model, joints)
        if base is not None:
            joints = [joint for joint in joints if not _is_wheel(model, data, joint)]
        self._grip(joints, base)
        self._is_aloft = False

        now, goal = data.qpos.copy(), self._goal(joints, base)
        poses = [now, goal]
        if base is not None:
            height = model.jnt_qposadr[base] + 2
            poses[1:1] = [now.copy(), goal.copy()]
            clear_m = max(now[height], goal[height]) + _reach_m(model, data, base)
            poses[1][height] = poses[2][height] = clear_m
        for origin, end in itertools.pairwise(poses):
            self._add_move(origin, end)
        return self._begin()

    def move_joint(self, name: str, position: float) -> float:
        """Begin, and return the seconds that it takes. The other joints are held where they are."""
        model, now = self._model, self._physics.data.qpos.copy()
        joint, goal = model.joint(name), now.copy()
        goal[joint.qposadr] = np.clip(position, *joint.range) if joint.limited[0] else position
        self._grip_all()
        self._add_move(now, goal)
        return self._begin()

    def lift(self, up: Floats) -> float:
        """Begin to hold it in the air, with that direction of its IMU's site, or else of its base,
        pointing up. Returns the seconds that it takes.
        """
        model, data, base = self._model, self._physics.data, self._base()
        assert base is not None
        at, site = model.jnt_qposadr[base], self._hardware.imu_site
        axes = data.xmat[model.jnt_bodyid[base]] if site is None else data.site(site).xmat
        self._grip_all()
        raised = data.qpos.copy()
        if not self._is_aloft:
            raised[at + 2] += _reach_m(model, data, base)
            self._add_move(data.qpos.copy(), raised)
        self._is_aloft = True
        turn, turned = np.empty(4), raised.copy()
        mujoco.mju_quatZ2Vec(turn, axes.reshape(3, 3) @ up)
        mujoco.mju_mulQuat(turned[at + 3 : at + 7], turn * _INVERSE, raised[at + 3 : at + 7])
        self._add_move(raised, turned)
        return self._begin()

    def tumble(self) -> float:
        """Lift it, and then turn it every way until the hand is given something else to do."""
        takes_s = self.lift(np.array([0.0, 0.0, 1.0]))
        self._tumbles = np.random.default_rng(0)
        return takes_s

    def let_go(self) -> None:
        """At once if the robot is at rest, or else as soon as the hand has ended its move."""
        self._physics.let_go()
        self._lets_go_when_down, self._is_aloft, self._tumbles = True, False, None

    def give_way(self) -> None:
        """The motors have power. A lifted robot stays in the air, but its joints are let go."""
        if self._is_aloft:
            self._gripped &= ~self._limbs
        else:
            self.let_go()

    def _base(self) -> int | None:
        return _free_base(self._model, _robots_joints(self._model, self._hardware))

    def _grip_all(self) -> None:
        base, joints = self._base(), [self._model.joint(it).id for it in self._hardware.joints]
        self._physics.let_go()
        self._grip(joints if base is None else [*joints, base], base)

    def _grip(self, joints: list[int], base: int | None) -> None:
        self._gripped = np.isin(self._model.dof_jntid, joints)
        self._limbs = self._gripped & (self._model.dof_jntid != base)
        self._moves, self._lets_go_when_down, self._tumbles = [], False, None

    def _begin(self) -> float:
        self._arranged_s = self._moves[len(self._moves) // 2].end_s
        self._physics.outside_forces = self._forces
        return self._moves[-1].end_s + _STILL_S - self._now_s()

    def _now_s(self) -> float:
        return self._physics.steps * self._physics.step_us / 1e6

    def _goal(self, joints: list[int], base: int | None) -> Floats:
        """The starting pose. On open, level ground it keeps its place and its heading."""
        model, now = self._model, self._physics.data.qpos
        goal: Floats = self._start.copy()
        for joint in joints:
            at = model.jnt_qposadr[joint]
            if model.jnt_type[joint] == _Joint.mjJNT_HINGE and not model.jnt_limited[joint]:
                goal[at] = now[at] + math.remainder(goal[at] - now[at], math.tau)
        if base is not None and _is_open_ground(model, self._physics.data):
            at = model.jnt_qposadr[base]
            goal[at : at + 2] = now[at : at + 2]
            upright, turn = self._start[at + 3 : at + 7], np.empty(4)
            mujoco.mju_mulQuat(turn, now[at + 3 : at + 7], upright * _INVERSE)
            half_rad = math.atan2(turn[3], turn[0])
            heading = np.array([math.cos(half_rad), 0, 0, math.sin(half_rad)])
            mujoco.mju_mulQuat(goal[at + 3 : at + 7], heading, upright)
        return goal

    def _add_move(self, origin: Floats, end: Floats) -> None:
        model = self._model
        change = self._difference(origin, end) * self._gripped
        kinds = model.jnt_type[model.dof_jntid]
        is_translation = np.arange(model.nv) - model.jnt_dofadr[model.dof_jntid] < 3
        slides = (kinds == _Joint.mjJNT_SLIDE) | (kinds == _Joint.mjJNT_FREE) & is_translation
        turns_rad = np.sqrt(np.bincount(model.dof_jntid, (change * ~slides) ** 2, minlength=1))
        duration_s = max(
            _SHORTEST_MOVE_S,
            math.sqrt(_PEAK_ACCELERATION * np.linalg.norm(change[slides]) / _ACCELERATION_M_S2),
            _PEAK_SPEED * turns_rad.max() / _SPEED_RAD_S,
        )
        start_s = self._moves[-1].end_s if self._moves else self._now_s()
        self._moves.append(_Move(start_s, float(duration_s), origin, change))

    def _add_tumble(self, random: np.random.Generator) -> None:
        last = self._moves[-1]
        origin, at = last.origin.copy(), self._model.jnt_qposadr[self._base()]
        mujoco.mj_integratePos(self._model, origin, last.change, 1)
        end, attitude = origin.copy(), random.normal(size=4)
        end[at + 3 : at + 7] = attitude / np.linalg.norm(attitude)
        self._moves = [last]
        self._add_move(origin, end)

    def _difference(self, origin: Floats, end: Floats) -> Floats:
        change = np.zeros(self._model.nv)
        mujoco.mj_differentiatePos(self._model, change, 1, origin, end)
        return change

    def _forces(self) -> Floats:
        """For the next step, on each degree of freedom."""
        model, data, now_s = self._model, self._physics.data, self._now_s()
        if self._tumbles and now_s >= self._moves[-1].end_s:
            self._add_tumble(self._tumbles)
        move = next((move for move in self._moves if now_s < move.end_s), self._moves[-1])
        if self._lets_go_when_down and now_s >= move.end_s:
            self._physics.outside_forces = None
        done = min((now_s - move.start_s) / move.duration_s, 1)
        share = done**3 * (10 - 15 * done + 6 * done**2)
        speed = 30 * (done * (1 - done)) ** 2 / move.duration_s
        acceleration = 60 * done * (1 - done) * (1 - 2 * done) / move.duration_s**2
        pose = move.origin.copy()
        mujoco.mj_integratePos(model, pose, move.change, share)
        error = self._difference(data.qpos, pose)
        if now_s >= self._arranged_s:
            self._gripped &= ~(self._limbs & (abs(error) > _RESISTING))

        wanted = move.change * acceleration + _GRIP_RAD_S**2 * error
        wanted += 2 * _GRIP_RAD_S * (move.change * speed - data.qvel)
        forces = np.zeros(model.nv)
        mujoco.mj_mulM(model, data, forces, wanted * self._gripped)
        forces += data.qfrc_bias + model.dof_frictionloss * np.clip(error / _FRICTION_ERROR, -1, 1)
        gripping: Floats = forces * self._gripped
        return gripping


def _robots_joints(model: Any, hardware: Hardware) -> list[int]:
    """The passive ones too, but not those of other things in the world."""
    bodies = [model.joint(name).bodyid[0] for name in hardware.joints]
    if hardware.imu_site is not None:
        bodies.append(model.site(hardware.imu_site).bodyid[0])
    roots = model.body_rootid[bodies]
    return [j for j in range(model.njnt) if model.body_rootid[model.jnt_bodyid[j]] in roots]


def _free_base(model: Any, joints: list[int]) -> int | None:
    return next((joint for joint in joints if model.jnt_type[joint] == _Joint.mjJNT_FREE), None)


def _is_wheel(model: Any, data: Any, joint: int) -> bool:
    if model.jnt_type[joint] != _Joint.mjJNT_HINGE or model.jnt_limited[joint]:
        return False
    arm = data.subtree_com[model.jnt_bodyid[joint]] - data.xanchor[joint]
    return bool(np.linalg.norm(np.cross(arm, data.xaxis[joint])) < _WHEEL_OFFSET_M)


def _is_open_ground(model: Any, data: Any) -> bool:
    """Whether all that is fixed and solid is a level plane."""
    is_solid = (model.geom_contype | model.geom_conaffinity) != 0
    fixed = is_solid & (model.body_weldid[model.geom_bodyid] == 0)
    is_level = (model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE) & (data.geom_xmat[:, 8] > 1 - 1e-9)
    return bool(fixed.any() and is_level[fixed].all())


def _reach_m(model: Any, data: Any, base: int) -> float:
    """From the base's origin to the robot's farthest point."""
    body = model.jnt_bodyid[base]
    own = model.body_rootid[model.geom_bodyid] == body
    distances = np.linalg.norm(data.geom_xpos[own] - data.xpos[body], axis=1)
    return float(np.max(distances + model.geom_rbound[own], initial=0))
