"""MuJoCo's viewer, showing the latest pose that the simulation has shared."""

import os
import queue
import sys
import threading
import time
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from mujoco import viewer

from torklet.viewers.child import MODEL, POSES, report_progress
from torklet.viewers.programs import camera, end_with_parent
from torklet.viewers.window import RATE_HZ

_FOLLOWING_S = 0.3
_ROOM_TO_MOVE = 1.6


def main(folder: Path) -> None:
    model = mujoco.MjModel.from_binary_path(str(folder / MODEL))
    data = mujoco.MjData(model)
    latest = np.memmap(folder / POSES, float, "r")[: model.nq]
    camera.pose(model, data, latest)
    handles: queue.Queue[Any] = queue.Queue(1)
    threading.Thread(
        target=lambda: _follow(handles.get(), model, data, latest, folder), daemon=True
    ).start()
    # This is `launch_passive` with the threads swapped. macOS allows a window only on the main
    # thread, so there the public function needs `mjpython`, which many Pythons cannot start.
    viewer._launch_internal(
        model,
        data,
        run_physics_thread=False,
        handle_return=handles,
        show_left_ui=False,
        show_right_ui=False,
    )


def _follow(handle: Any, model: Any, data: Any, latest: camera.Floats, folder: Path) -> None:
    box = camera.robot_box(model, data)
    centre = box.mean(axis=0)
    roams = (model.jnt_type == mujoco.mjtJoint.mjJNT_FREE).any()
    with handle.lock():
        camera.aim(handle.cam, model, centre, _ROOM_TO_MOVE * camera.radius(box))
    report_progress(folder)
    while handle.is_running():
        with handle.lock():
            camera.pose(model, data, latest)
            if roams:  # by steps, so that the user's own panning stays
                away = camera.robot_box(model, data).mean(axis=0) - centre
                centre += (step := away / (_FOLLOWING_S * RATE_HZ))
                handle.cam.lookat += step
        handle.sync()
        time.sleep(1 / RATE_HZ)


if __name__ == "__main__":
    end_with_parent()
    main(Path(sys.argv[1]))
    os._exit(0)  # GLFW's own clean-up can crash while the other thread is still in the viewer
