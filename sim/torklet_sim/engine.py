"""MuJoCo, imported so that physics works whatever state the machine's OpenGL is in."""

import logging
import os

try:
    import mujoco
except (RuntimeError, AttributeError, OSError):
    # MuJoCo loads the back end that MUJOCO_GL names on import, and fails if it is unknown or
    # broken. Only pictures need one.
    _backend = os.environ.get("MUJOCO_GL", "")
    os.environ["MUJOCO_GL"] = "disable"
    try:
        import mujoco
    finally:
        os.environ["MUJOCO_GL"] = _backend

__all__ = ["mujoco"]

# The default handler prints, and leaves a MUJOCO_LOG.TXT in the working directory.
# `Physics` turns the warnings that matter into errors.
mujoco.set_mju_user_warning(logging.getLogger(__name__).debug)
