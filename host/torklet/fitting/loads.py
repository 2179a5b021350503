"""What a joint carries. It is the only thing that gives a fit its scale of torque."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from torklet.errors import InputError
from torklet_sim.engine import mujoco

_GRAVITY = 9.81


class Load(NamedTuple):
    """Its torque is push − weight × sin(position + phase) − spring × position."""

    inertia: float = 0.0
    weight: float = 0.0
    phase: float = 0.0
    push: float = 0.0
    spring: float = 0.0
    damping: float = 0.0
    friction: float = 0.0
    physics_step_s: float = 0.001


def pendulum_load(mass: float, length: float, arm_mass: float = 0.0) -> Load:
    """A point mass on a uniform arm, which hangs straight down at position 0."""
    if not (1e-6 <= mass + arm_mass <= 1e4 and min(mass, arm_mass) >= 0 and 1e-4 <= length <= 100):
        raise InputError(f"A mass of {mass:g} at {length:g} is no load. Give kilograms and metres.")
    return Load((mass + arm_mass / 3) * length**2, (mass + arm_mass / 2) * _GRAVITY * length)


def model_load(model: Any, joint_name: str, pose: Mapping[str, float]) -> Load:
    """With the base fixed, the other joints locked in `pose`, and nothing touching."""
    data, joint = mujoco.MjData(model), model.joint(joint_name)
    dof = int(joint.dofadr[0])
    if (start := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_KEY, "start")) >= 0:
        data.qpos = model.key_qpos[start]
    for name, position in pose.items():
        data.joint(name).qpos = position

    positions, torques = np.linspace(-1.5, 1.5, 7), []
    for position in positions:
        data.joint(joint_name).qpos = position
        mujoco.mj_forward(model, data)
        torques.append(data.qfrc_passive[dof] - data.qfrc_bias[dof])
    terms = [-np.sin(positions), -np.cos(positions), np.ones_like(positions), -positions]
    sine, cosine, push, spring = np.linalg.lstsq(np.transpose(terms), torques)[0]

    momentum = np.empty(model.nv)
    mujoco.mj_mulM(model, data, momentum, np.eye(model.nv)[dof])
    return Load(
        inertia=momentum[dof],
        weight=math.hypot(sine, cosine),
        phase=math.atan2(cosine, sine),
        push=push,
        spring=spring,
        damping=model.dof_damping[dof],
        friction=model.dof_frictionloss[dof],
        physics_step_s=model.opt.timestep,
    )
