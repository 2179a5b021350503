"""`--video`: the poses go to a file during the run, and are drawn after it."""

import os
import shutil
import sys
import time
from collections.abc import Callable
from ctypes.util import find_library
from pathlib import Path

from torklet.errors import InputError, TorkletError
from torklet.extras import require_extra
from torklet.viewers.child import POSES, Child, has_display
from torklet.viewers.poses import share_model, take_poses
from torklet_sim.physics import Physics

RATE_HZ = 25  # a GIF counts in hundredths of a second, so it cannot keep to 30
NO_OPENGL = "disable"
_STALLED_S = 60.0


def check_video(path: Path) -> None:
    if path.suffix.lower() not in (".mp4", ".gif"):
        raise InputError(f"--video {path}: give a name that ends in .mp4 or .gif.")
    require_extra("imageio_ffmpeg", "video", "--video")


class Film:
    """The simulation from now on, kept in `folder` until it is saved."""

    def __init__(self, physics: Physics, folder: Path) -> None:
        self._folder = folder
        self._frame_count = 0
        self._failure: str | None = None
        share_model(physics, folder)
        take_poses(physics, RATE_HZ, self._keep)

    def save(self, path: Path, progress: Callable[[float, float], None]) -> None:
        """Try each renderer in a process of its own: a broken OpenGL can crash or hang."""
        draft = self._folder / f"video{path.suffix.lower()}"
        failure = self._failure
        for backend in () if failure else _backends():
            if not (failure := self._draw(backend, draft, progress)):
                try:
                    shutil.move(draft, path)
                    return
                except OSError as error:
                    failure = error.strerror
                    break
        raise TorkletError(f"Cannot make {path}: {failure}. The log is whole.")

    def _keep(self, pose: bytes) -> None:
        try:
            with (self._folder / POSES).open("ab") as file:
                file.write(pose)
            self._frame_count += 1
        except OSError as error:
            self._failure = error.strerror

    def _draw(
        self, backend: str, draft: Path, progress: Callable[[float, float], None]
    ) -> str | None:
        """Returns why it failed, if it did."""
        env = {"MUJOCO_GL": backend}
        with Child("video", self._folder, draft, self._frame_count, env=env) as child:
            drawn, heard_s = 0, time.monotonic()
            while not child.has_ended(0.1):
                if child.progress > drawn:
                    drawn, heard_s = child.progress, time.monotonic()
                elif time.monotonic() > heard_s + _STALLED_S:
                    return "the renderer hangs"
                progress(drawn, self._frame_count)
            return child.failure()


def _backends() -> list[str]:
    """Values of MUJOCO_GL that are worth a try, the best first."""
    if chosen := os.environ.get("MUJOCO_GL"):
        return list(dict.fromkeys([chosen, NO_OPENGL]))
    if sys.platform != "linux":
        return ["enable", NO_OPENGL]
    found = {"egl": find_library("EGL"), "glfw": has_display(), "osmesa": find_library("OSMesa")}
    return [*filter(found.get, found), NO_OPENGL]
