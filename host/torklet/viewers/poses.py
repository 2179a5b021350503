"""Takes the simulated robot's pose at a steady rate, without touching the simulation."""

from collections.abc import Callable
from pathlib import Path

from torklet.viewers.child import MODEL
from torklet_sim.engine import mujoco
from torklet_sim.physics import Physics


def share_model(physics: Physics, folder: Path) -> None:
    mujoco.mj_saveModel(physics.model, str(folder / MODEL))


def take_poses(physics: Physics, rate_hz: float, take: Callable[[bytes], object]) -> None:
    """From now on, hand `take` the model's qpos, so many times a simulated second."""

    def on_time() -> None:
        take(physics.data.qpos.tobytes())
        physics.call_at(physics.now_us + 1e6 / rate_hz, on_time)

    on_time()
