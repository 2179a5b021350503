"""Draws a run's poses and encodes them: with OpenGL, unless MUJOCO_GL disables that."""

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import imageio_ffmpeg
import numpy as np

from torklet.viewers.child import MODEL, POSES, report_progress
from torklet.viewers.programs import camera, end_with_parent
from torklet.viewers.programs.raycaster import Raycaster
from torklet.viewers.video import NO_OPENGL, RATE_HZ
from torklet_sim.engine import mujoco

WIDTH, HEIGHT = 640, 480
# A palette for each frame, as one for the whole film would keep every frame in memory.
_PALETTE = "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1:dither=none"
_ENCODINGS: dict[str, dict[str, Any]] = {
    ".mp4": {"codec": "libx264", "quality": 7},
    ".gif": {"codec": "gif", "pix_fmt_out": "pal8", "output_params": ["-vf", _PALETTE]},
}


def main(folder: Path, path: Path, frame_count: int) -> None:
    model = mujoco.MjModel.from_binary_path(str(folder / MODEL))
    model.vis.global_.offwidth, model.vis.global_.offheight = WIDTH, HEIGHT
    kind = Raycaster if os.environ["MUJOCO_GL"] == NO_OPENGL else mujoco.Renderer
    renderer = kind(model, HEIGHT, WIDTH)
    data, view = mujoco.MjData(model), mujoco.MjvCamera()
    poses = np.fromfile(folder / POSES).reshape(frame_count, model.nq)
    boxes = np.empty((frame_count, 2, 3))
    for qpos, box in zip(poses, boxes, strict=True):
        camera.pose(model, data, qpos)
        box[:] = camera.robot_box(model, data)
    centres, radius_m = camera.plan_shot(boxes)

    encoding = _ENCODINGS[path.suffix]
    encoder = imageio_ffmpeg.write_frames(str(path), (WIDTH, HEIGHT), fps=RATE_HZ, **encoding)
    with closing(encoder):
        encoder.send(None)
        for qpos, centre in zip(poses, centres, strict=True):
            camera.pose(model, data, qpos)
            camera.aim(view, model, centre, radius_m)
            renderer.update_scene(data, view)
            encoder.send(renderer.render())
            report_progress(folder)


if __name__ == "__main__":
    end_with_parent()
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
