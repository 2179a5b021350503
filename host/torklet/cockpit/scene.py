"""The robot's model as shapes for the page, and its pose as far as the telemetry tells it."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from torklet.robot.folder import Robot
from torklet.robot.model import describe_hardware
from torklet_sim.engine import mujoco
from torklet_sim.world import World

_VISIBLE_GROUPS = 3  # as in MuJoCo's viewer
_UP = np.array([0.0, 0.0, 1.0])
_Geom, _Joint = mujoco.mjtGeom, mujoco.mjtJoint


class Scene:
    """It has a model of its own, and never looks at a simulation: a real robot has none.

    Nothing measures where a robot is, so one that is free stays in place, resting on the ground.
    """

    def __init__(self, robot: Robot) -> None:
        hardware = describe_hardware(robot)
        world = World(hardware, seed=0)
        self._model, self._data = model, data = world.model, world.data
        self._start = data.qpos.copy()
        self._joints = {name: model.joint(name) for name in hardware.joints}
        self._site = model.site(hardware.imu_site).id if hardware.imu_site else None
        bodies = [joint.bodyid[0] for joint in self._joints.values()]
        bodies += [] if self._site is None else [model.site_bodyid[self._site]]
        self._is_own = np.isin(model.body_rootid, model.body_rootid[bodies])
        self._own_geoms = np.flatnonzero(self._is_own[model.geom_bodyid])
        self._carriers = self._find_carriers()
        self._floats = any(model.jnt_type[it] != _Joint.mjJNT_HINGE for it in self._carriers)
        self._lowest_m = self._find_lowest_m()
        self._flexes = [
            self._flex_at_start(flex)
            for flex in range(model.nflex)
            if model.flex_dim[flex] > 1 and model.flex_group[flex] < _VISIBLE_GROUPS
        ]

    def shapes(self) -> list[dict[str, Any]]:
        model, shapes = self._model, []
        for geom in map(model.geom, range(model.ngeom)):
            material = geom.matid[0]
            rgba = model.mat_rgba[material] if material >= 0 else geom.rgba
            if geom.group[0] >= _VISIBLE_GROUPS or not rgba[3]:
                continue
            shape = {
                "kind": _Geom(geom.type[0]).name.removeprefix("mjGEOM_").lower(),
                "body": int(geom.bodyid[0]),
                "is_own": bool(self._is_own[geom.bodyid[0]]),
                "size": geom.size.tolist(),
                "pose": [*geom.pos.tolist(), *geom.quat.tolist()],
                "rgba": rgba.tolist(),
            }
            if geom.type[0] == _Geom.mjGEOM_MESH:
                mesh = model.mesh(geom.dataid[0])
                vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
                faces = model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]
                shape["vertices"] = vertices.astype(float).round(5).ravel().tolist()
                shape["faces"] = faces.ravel().tolist()
            shapes.append(shape)
        return shapes + self._flexes

    def pose(self, latest: Mapping[str, float]) -> list[list[float]]:
        """Each body's position and quaternion. A joint with no sensor is drawn at its target."""
        model, data = self._model, self._data
        data.qpos[:] = self._start
        for name, joint in self._joints.items():
            angle = latest.get(f"{name}.position", latest.get(f"{name}.target", math.nan))
            if math.isfinite(angle):
                data.qpos[joint.qposadr[0]] = angle
        mujoco.mj_kinematics(model, data)
        attitude = np.array([latest.get(f"imu.q{part}", math.nan) for part in "wxyz"])
        if np.linalg.norm(attitude) > 0.5:
            for carrier in self._carriers:
                self._turn(carrier, attitude / np.linalg.norm(attitude))
                mujoco.mj_kinematics(model, data)
        poses = np.hstack([data.xpos, data.xquat])
        if self._floats:
            poses[self._is_own, 2] += self._lowest_m - self._find_lowest_m()
        return list(poses.round(5).tolist())

    def _flex_at_start(self, flex: int) -> dict[str, Any]:
        """Nothing measures how cloth bends. Each face is given twice, to show from both sides."""
        model = self._model
        if model.flex_dim[flex] == 2:
            corners = model.flex_elem[model.flex_elemdataadr[flex] :]
            faces = corners[: 3 * model.flex_elemnum[flex]].reshape(-1, 3)
        else:
            corners = model.flex_shell[model.flex_shelldataadr[flex] :]
            faces = corners[: 3 * model.flex_shellnum[flex]].reshape(-1, 3)
        vertices = self._data.flexvert_xpos[model.flex_vertadr[flex] :][: model.flex_vertnum[flex]]
        material = model.flex_matid[flex]
        return {
            "kind": "mesh",
            "body": 0,
            "is_own": False,
            "size": [0, 0, 0],
            "pose": [0, 0, 0, 1, 0, 0, 0],
            "rgba": (model.mat_rgba[material] if material >= 0 else model.flex_rgba[flex]).tolist(),
            "vertices": vertices.round(5).ravel().tolist(),
            "faces": np.vstack([faces, faces[:, ::-1]]).ravel().tolist(),
        }

    def _find_carriers(self) -> list[int]:
        """The joints between the world and the IMU that the board does not measure."""
        model, found = self._model, list[int]()
        body = 0 if self._site is None else model.site_bodyid[self._site]
        while body:
            found += np.flatnonzero(model.jnt_bodyid == body).tolist()
            body = model.body_parentid[body]
        return [joint for joint in found if model.joint(joint).name not in self._joints]

    def _turn(self, joint: int, attitude: Any) -> None:
        """Bring the IMU's site as near to that attitude as the joint can."""
        model, data = self._model, self._data
        at, measured = model.jnt_qposadr[joint], np.empty(9)
        mujoco.mju_quat2Mat(measured, attitude)
        turn = measured.reshape(3, 3) @ data.site_xmat[self._site].reshape(3, 3).T
        if model.jnt_type[joint] == _Joint.mjJNT_FREE:
            change, base = np.empty(4), data.qpos[at + 3 : at + 7]
            mujoco.mju_mat2Quat(change, turn.ravel())
            mujoco.mju_mulQuat(base, change, base.copy())
        elif model.jnt_type[joint] == _Joint.mjJNT_HINGE:  # by the tilt alone, as yaw drifts
            axis, up = data.xaxis[joint], turn.T @ _UP
            if abs(axis[2]) < 0.9:
                across = up[2] - (up @ axis) * axis[2]
                data.qpos[at] += math.atan2(axis @ np.cross(up, _UP), across)

    def _find_lowest_m(self) -> float:
        model, data, geoms = self._model, self._data, self._own_geoms
        up, size, kind = data.geom_xmat[geoms, 6:], model.geom_size[geoms], model.geom_type[geoms]
        along = abs(up[:, 2]) * size[:, 1]
        box = model.geom_aabb[geoms]
        depths = np.select(
            [
                kind == it
                for it in (_Geom.mjGEOM_SPHERE, _Geom.mjGEOM_CAPSULE, _Geom.mjGEOM_CYLINDER)
            ],
            [size[:, 0], size[:, 0] + along, size[:, 0] * np.hypot(up[:, 0], up[:, 1]) + along],
            (abs(up) * box[:, 3:] - up * box[:, :3]).sum(axis=1),
        )
        return float(min(data.geom_xpos[geoms, 2] - depths, default=0))
