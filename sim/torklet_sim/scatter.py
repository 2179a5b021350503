"""Makes one build of a robot differ from its drawing. The firmware is told nothing of it."""

from typing import Any

import numpy as np

from torklet_sim.engine import mujoco
from torklet_sim.errors import SetupError
from torklet_sim.rig import PARTS_GROUP


def scatter(model: Any, share: float, seed: int) -> None:
    """Multiply masses, friction and motors' strength by factors within 1 ± `share`."""
    if not 0 <= share < 1:
        raise SetupError(f"The scatter is {share:g}. Give a share from 0 to below 1: 0.1 is ±10 %.")
    if not share:
        return
    random = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=tuple(b"scatter")))
    low, high = 1 - share, 1 + share

    heaviness = random.uniform(low, high, model.nbody)
    model.body_mass *= heaviness
    model.body_inertia *= heaviness[:, None]

    # One factor for all: a contact takes the larger of its geoms' friction, so separate factors
    # would raise it more often than not.
    grip = random.uniform(low, high)
    model.geom_friction *= grip
    model.pair_friction *= grip

    drag = random.uniform(low, high, model.njnt)[model.dof_jntid]
    model.dof_frictionloss *= drag
    model.dof_damping *= drag

    # A motor may be several actuators on one joint. The gear scales their limits too.
    strength = random.uniform(low, high, model.njnt)
    for index in np.flatnonzero(model.actuator_group == PARTS_GROUP):
        actuator = model.actuator(index)
        actuator.gear *= strength[actuator.trnid[0]]

    mujoco.mj_setConst(model, mujoco.MjData(model))
