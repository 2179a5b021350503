"""Draws robots on their floor or table, for their pages: python -m tests.manual.scenes [FILE...]

It needs OpenGL. Without a display, set MUJOCO_GL=egl.
"""

import sys
from typing import NamedTuple

import numpy as np
from PIL import Image

import torklet
from tests.manual.pages import ROOT
from torklet.robot.model import model_xml
from torklet_sim.engine import mujoco

SIZE_PX = (400, 300)
FRAME_S = 0.06
BASE = [f"truth.base.{part}" for part in ("x", "y", "z", "qw", "qx", "qy", "qz")]


class Scene(NamedTuple):
    look_at_m: tuple[float, float, float]
    distance_m: float
    azimuth_deg: float
    elevation_deg: float
    start_s: float  # of the robot's run
    length_s: float = 0.0  # of a clip, in the run's time
    params: dict | None = None
    speed: float = 1.0
    colours: int = 128  # of a clip; fewer make it smaller


_RAMP, _LYING = {"slope_deg": 20, "ramp_start": 0.3}, {"slope_deg": 10, "start": "back"}
SCENES = {
    "quadruped.gif": Scene((0.38, 0, 0.05), 0.74, 125, -24, 0.7, 2.7),
    "biped.gif": Scene((0.36, 0, 0.33), 1.55, 85, -12, 1.3, 4.2, _RAMP, colours=24),
    "biped-rising.gif": Scene((0.06, 0, 0.24), 1.55, 85, -12, 0.8, 16, _LYING, speed=5, colours=24),
    "balancer.png": Scene((0, 0, 0.08), 0.5, 140, -25, 0.1),
    "pendulum.png": Scene((0, 0, 0.16), 0.75, 155, -22, 0.5),
    "so101.png": Scene((0.12, 0, 0.09), 0.6, 115, -22, 1.9),
}


def frames(name, scene):
    """The camera stands still, which keeps a GIF small."""
    settings = {f"params.{key}": value for key, value in (scene.params or {}).items()}
    robot = torklet.load_robot(name, settings)
    model = mujoco.MjModel.from_xml_string(model_xml(robot))
    model.vis.headlight.ambient, model.vis.quality.shadowsize = [0.3] * 3, 2048
    model.light_diffuse[:] = 0.45
    model.light_castshadow[:] = not scene.length_s  # they flicker as a robot leaves the light
    data, camera = mujoco.MjData(model), mujoco.MjvCamera()
    camera.lookat, camera.distance = scene.look_at_m, scene.distance_m
    camera.azimuth, camera.elevation = scene.azimuth_deg, scene.elevation_deg
    end_s = scene.start_s + scene.length_s
    table = torklet.simulate(robot, duration_s=end_s).table
    with mujoco.Renderer(model, *reversed(SIZE_PX)) as renderer:
        for time_s in np.arange(scene.start_s, end_s + FRAME_S / 2, FRAME_S * scene.speed):
            row = table.loc[(table["t"] - time_s).abs().idxmin()]
            for joint in map(data.joint, range(model.njnt)):
                is_base = len(joint.qpos) == len(BASE)
                joint.qpos = list(row[BASE if is_base else [f"truth.{joint.name}.position"]])
            mujoco.mj_forward(model, data)
            renderer.update_scene(data, camera)
            yield Image.fromarray(renderer.render())


def main(files):
    for file in files:
        path, scene = ROOT / "docs" / "robots" / file, SCENES[file]
        images = list(frames(path.stem.partition("-")[0], scene))
        if not scene.length_s:
            images[0].save(path, optimize=True)
            continue
        middle = images[len(images) // 2]
        palette = middle.quantize(scene.colours, Image.Quantize.MAXCOVERAGE, kmeans=2)
        first, *rest = (it.quantize(palette=palette, dither=Image.Dither.NONE) for it in images)
        first.save(path, append_images=rest, duration=1000 * FRAME_S, loop=0, optimize=True)


if __name__ == "__main__":
    main(sys.argv[1:] or SCENES)
