"""Draws the README's picture of the bundled robots: python -m tests.manual.picture

It needs OpenGL. Without a display, set MUJOCO_GL=egl.
"""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.font_manager import FontProperties, findfont
from PIL import Image, ImageDraw, ImageFont

import torklet
from torklet.robot.model import model_xml
from torklet_sim.engine import mujoco

PICTURE = Path(__file__).resolve().parents[2] / "docs" / "robots.png"
CARD_PX, ROBOT_PX, GAP_PX = (220, 320), (196, 226), 10
CARDS_ACROSS = 5
RENDER_PX = 1200  # far more than is kept, which smooths the edges
CARD, INK, FAINT_INK = "#f1f4f8", "#1f2933", "#5b6672"


class Shot(NamedTuple):
    caption: str
    azimuth_deg: float
    elevation_deg: float
    time_s: float  # the pose is the one that the robot's run has reached by then
    overrides: dict[str, object] | None = None


SHOTS = {
    "pendulum": Shot("PD at 1 kHz", 155, -12, 0.5),
    "foldbot": Shot("hops by its tail", 55, -20, 0),
    "balancer": Shot("rides out a push", 140, -15, 0),
    "quadruped": Shot("trots on 12 servos", 130, -18, 1.0),
    "climber": Shot("jumps up a wall", 120, -8, 0),
    "ur5": Shot("five control laws", 110, -20, 0, {"params.law": "hybrid"}),
    "gripper": Shot("pinches cloth", 115, -25, 0, {"params.object": "cloth"}),
    "biped": Shot("walks on slopes", 70, -15, 0, {"params.slope_deg": 20}),
    "flexjoint": Shot("a flexible axis", 140, -20, 0),
    "so101": Shot("picks and places", 115, -15, 1.9),
}


def posed(robot, time_s):
    model = mujoco.MjModel.from_xml_string(model_xml(robot))
    data = mujoco.MjData(model)
    if (start := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_KEY, "start")) >= 0:
        mujoco.mj_resetDataKeyframe(model, data, start)
    if time_s:
        row = torklet.simulate(robot, duration_s=time_s).table.iloc[-1]
        for joint in map(data.joint, range(model.njnt)):
            joint.qpos[0] = row.get(f"truth.{joint.name}.position", joint.qpos[0])
    mujoco.mj_forward(model, data)
    return model, data


def cut_out(name, shot):
    """The robot and any wall or ramp, on a transparent ground."""
    model, data = posed(torklet.load_robot(name, shot.overrides), shot.time_s)
    is_robot = model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE
    is_floor = ~is_robot & (data.geom_xmat[:, 8] > 0.99)
    model.geom_group[is_floor] = 5  # a group that is not drawn
    model.vis.global_.offwidth = model.vis.global_.offheight = RENDER_PX
    model.vis.global_.fovy = 25
    model.light_active[:] = False
    model.vis.headlight.ambient, model.vis.headlight.diffuse = [0.35] * 3, [0.65] * 3

    centres, reaches = data.geom_xpos[is_robot], model.geom_rbound[is_robot, None]
    low, high = (centres - reaches).min(axis=0), (centres + reaches).max(axis=0)
    for plane in np.flatnonzero(~is_robot & ~is_floor):  # endless, so show a strip by the robot
        model.geom_size[plane, :2] = np.array([0.5, 0.2]) * (high - low)[2]
        normal, offset = data.geom_xmat[plane, 2::3], (low + high) / 2 - data.geom_xpos[plane]
        data.geom_xpos[plane] += offset - (offset @ normal) * normal
    camera = mujoco.MjvCamera()
    camera.lookat, camera.distance = (low + high) / 2, 2.6 * np.linalg.norm(high - low)
    camera.azimuth, camera.elevation = shot.azimuth_deg, shot.elevation_deg
    with mujoco.Renderer(model, RENDER_PX, RENDER_PX) as renderer:
        renderer.update_scene(data, camera)
        image = Image.fromarray(renderer.render())
        renderer.enable_depth_rendering()
        depth = renderer.render()
    image.putalpha(Image.fromarray(depth < 1.5 * camera.distance).convert("L"))
    return image.crop(image.getbbox())


def font(size_px, weight="normal"):
    face = FontProperties(family="DejaVu Sans", weight=weight)
    return ImageFont.truetype(findfont(face), size_px)


def card(name, shot):
    width, height = CARD_PX
    image = Image.new("RGB", CARD_PX, "white")
    pen = ImageDraw.Draw(image)
    pen.rounded_rectangle((0, 0, width - 1, height - 1), 12, CARD)
    robot = cut_out(name, shot)
    robot.thumbnail(ROBOT_PX, Image.Resampling.LANCZOS)
    image.paste(robot, ((width - robot.width) // 2, 128 - robot.height // 2), robot)
    pen.text((width // 2, height - 42), name, INK, font(24, "bold"), anchor="ms")
    pen.text((width // 2, height - 16), shot.caption, FAINT_INK, font(20), anchor="ms")
    return image


def main():
    width, height = (size_px + GAP_PX for size_px in CARD_PX)
    rows = math.ceil(len(SHOTS) / CARDS_ACROSS)
    sheet = Image.new("RGB", (CARDS_ACROSS * width - GAP_PX, rows * height - GAP_PX), "white")
    for place, (name, shot) in enumerate(SHOTS.items()):
        row, column = divmod(place, CARDS_ACROSS)
        sheet.paste(card(name, shot), (column * width, row * height))
    sheet.save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
