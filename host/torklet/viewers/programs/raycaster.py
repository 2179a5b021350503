"""Draws a model without OpenGL, by MuJoCo's ray casting: every kind of geom, but no textures."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from torklet.viewers.programs.camera import VISIBLE_GROUPS, Floats
from torklet_sim.engine import mujoco

_SKY = np.array([0.86, 0.90, 0.95])
_GEOM_GREY = (0.5, 0.5, 0.5, 1.0)  # the default, which gives way to a material's colour
_SUN_AZIMUTH_DEG, _SUN_ELEVATION_DEG = 100.0, -65.0
_SUN_DISTANCES = 10  # how much further off than the camera
_SHADOW_PIXELS = 192


class Raycaster:
    """Takes the same calls as `mujoco.Renderer`."""

    def __init__(self, model: Any, height: int, width: int) -> None:
        self._model = model
        self._shape = (height, width, 3)
        self._spread = math.tan(math.radians(model.vis.global_.fovy) / 2)
        self._rays = _fan(height, width, self._spread)
        self._sun_spread = 1.3 * self._spread / _SUN_DISTANCES
        self._sun_axes = _axes(_SUN_AZIMUTH_DEG, _SUN_ELEVATION_DEG)
        self._sun_rays = _fan(_SHADOW_PIXELS, _SHADOW_PIXELS, self._sun_spread) @ self._sun_axes
        self._is_plane = np.append(model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE, False)
        colours = model.geom_rgba.copy()
        by_material = (model.geom_matid >= 0) & (colours == _GEOM_GREY).all(axis=1)
        colours[by_material] = model.mat_rgba[model.geom_matid[by_material]]
        self._colours = np.vstack([colours[:, :3], _SKY])  # a miss is geom -1

    def update_scene(self, data: Any, camera: Any) -> None:
        self._data, self._camera = data, camera

    def render(self) -> NDArray[np.uint8]:
        camera = self._camera
        axes = _axes(camera.azimuth, camera.elevation)
        eye, rays = camera.lookat - camera.distance * axes[0], self._rays @ axes
        geoms, distances, normals = self._cast(eye, rays)
        sunlit = (normals @ -self._sun_axes[0]).clip(min=0)
        light = 0.45 + 0.45 * sunlit + 0.35 * np.abs(normals @ axes[0])
        light[geoms < 0] = 1
        floor = np.flatnonzero(self._is_plane[geoms])
        points = eye + rays[floor] * distances[floor, None]
        light[floor] *= self._tiles(points, distances[floor]) * self._shadows(points)
        picture = (255 * self._colours)[geoms] * light[:, None]
        return np.asarray(picture.clip(max=255).astype(np.uint8).reshape(self._shape))

    def _cast(self, origin: Floats, rays: Floats) -> tuple[NDArray[np.int32], Floats, Floats]:
        count = len(rays)
        geoms, distances, normals = np.empty(count, np.int32), np.empty(count), np.zeros(3 * count)
        mujoco.mj_multiRay(
            *(self._model, self._data, origin, rays.ravel(), VISIBLE_GROUPS),
            flg_static=True,
            bodyexclude=-1,
            geomid=geoms,
            dist=distances,
            normal=normals,
            nray=count,
            cutoff=mujoco.mjMAXVAL,
        )
        return geoms, distances, normals.reshape(-1, 3)

    def _tiles(self, points: Floats, distances: Floats) -> Floats:
        """A chequered floor shows travel. It fades with distance, where it would flicker."""
        side_m = 10.0 ** round(math.log10(self._camera.distance / 8))
        places = np.floor(points[:, :2] / side_m).astype(int)
        is_dark = (places[:, 0] + places[:, 1]) & 1
        return np.asarray(1.1 - 0.15 * is_dark / (1 + (distances / self._camera.distance / 3) ** 2))

    def _shadows(self, points: Floats) -> Floats:
        """Darkens the points of the floor that the sun, looking at the robot, cannot see."""
        sun = self._camera.lookat - _SUN_DISTANCES * self._camera.distance * self._sun_axes[0]
        geoms = self._cast(sun, self._sun_rays)[0]
        blocked = np.pad(((geoms >= 0) & ~self._is_plane[geoms]).reshape(_SHADOW_PIXELS, -1), 1)
        ahead, *aside = self._sun_axes @ (points - sun).T
        places = (np.array(aside) / (np.abs(ahead) * self._sun_spread) + 1) * _SHADOW_PIXELS / 2
        column, row = (places + 1).clip(0, _SHADOW_PIXELS + 1).astype(int)
        return np.where(blocked[row, column], 0.65, 1.0)


def _axes(azimuth_deg: float, elevation_deg: float) -> Floats:
    """A camera's forward, right and down, in the world."""
    turn, tilt = math.radians(azimuth_deg), math.radians(elevation_deg)
    forward = [math.cos(tilt) * math.cos(turn), math.cos(tilt) * math.sin(turn), math.sin(tilt)]
    right = [math.sin(turn), -math.cos(turn), 0]
    return np.array([forward, right, np.cross(forward, right)])


def _fan(height: int, width: int, spread: float) -> Floats:
    """A unit ray through each pixel, in a camera's axes. `spread` is the top edge's slope."""
    rows, columns = np.mgrid[:height, :width].reshape(2, -1) + 0.5
    slopes = np.array([columns - width / 2, rows - height / 2]) * 2 * spread / height
    rays = np.column_stack([np.ones(height * width), *slopes])
    return np.asarray(rays / np.linalg.norm(rays, axis=1, keepdims=True))
