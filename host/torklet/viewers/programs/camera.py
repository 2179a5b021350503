"""Where to look, so that the robot fills the picture and stays in it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from torklet_sim.engine import mujoco

Floats = NDArray[np.float64]

VISIBLE_GROUPS = np.array([1, 1, 1, 0, 0, 0], np.uint8)  # MuJoCo's default
_VIEW_DEG = (125.0, -20.0)  # azimuth and elevation, unless the model has its own
_UNSET_VIEW_DEG = (90.0, -45.0)
_STAYS_PUT = 1.8  # a robot that keeps within this many times its size gets a still camera
_SMOOTHING_FRAMES = 8


def pose(model: Any, data: Any, qpos: Floats) -> None:
    data.qpos = qpos
    mujoco.mj_fwdPosition(model, data)


def robot_box(model: Any, data: Any) -> Floats:
    """The lowest and the highest corner of the robot. The world's own geoms are scenery."""
    ours = (model.geom_bodyid > 0) & (model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE)
    if not ours.any():
        return np.array([data.xpos.min(axis=0) - 0.1, data.xpos.max(axis=0) + 0.1])
    turns, boxes = data.geom_xmat[ours].reshape(-1, 3, 3), model.geom_aabb[ours]
    centres = data.geom_xpos[ours] + np.einsum("gij,gj->gi", turns, boxes[:, :3])
    halves = np.einsum("gij,gj->gi", np.abs(turns), boxes[:, 3:])
    return np.array([(centres - halves).min(axis=0), (centres + halves).max(axis=0)])


def radius(box: Floats) -> float:
    return float(np.linalg.norm(box[1] - box[0]) / 2)


def aim(camera: Any, model: Any, centre: Floats, radius_m: float) -> None:
    camera.type = mujoco.mjtCamera.mjCAMERA_FREE
    own_deg = (model.vis.global_.azimuth, model.vis.global_.elevation)
    camera.azimuth, camera.elevation = _VIEW_DEG if own_deg == _UNSET_VIEW_DEG else own_deg
    camera.lookat = centre
    camera.distance = radius_m / math.sin(math.radians(model.vis.global_.fovy) / 2)


def plan_shot(boxes: Floats) -> tuple[Floats, float]:
    """From the robot's box in each frame: the point to look at in each, and the radius to show."""
    whole = np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])
    if radius(whole) <= _STAYS_PUT * max(map(radius, boxes)):
        return np.tile(whole.mean(axis=0), (len(boxes), 1)), 1.1 * radius(whole)
    centres = gaussian_filter1d(boxes.mean(axis=1), _SMOOTHING_FRAMES, axis=0, mode="nearest")
    reaches = np.abs(boxes - centres[:, None]).max(axis=1)
    return centres, 1.1 * float(np.linalg.norm(reaches, axis=1).max())
