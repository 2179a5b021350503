"""The environment's back end for `firmware=False`."""

import copy
import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from torklet.errors import InputError, TorkletError, setting_up_simulator, suggest
from torklet.learning.back_end import Setup
from torklet.learning.plain import readings
from torklet.learning.plain.inputs import compass, fit_input
from torklet.learning.plain.model import PlainModel, start_data
from torklet.learning.plain.readings import ATTITUDE, IMU_MOTION, Episode, Reader
from torklet_protocol import faults
from torklet_sim.engine import mujoco
from torklet_sim.errors import SimulationError
from torklet_sim.hook import Hook
from torklet_sim.scatter import scatter
from torklet_sim.truth import Truth


@dataclass(frozen=True)
class _Group:
    """Channels that are worked out together, and the model's sensors that they need."""

    names: Sequence[str]
    start: Callable[[Episode], Reader]
    sensors: Sequence[str] = ()


class PlainBackEnd:
    """`model` and `data` are those of the episode."""

    def __init__(self, setup: Setup) -> None:
        self.fault: str | None = None
        self._setup = setup
        self._plain = plain = PlainModel(setup.robot)
        self._substeps = round(setup.period_s / plain.timestep_s)
        with setting_up_simulator():
            source = plain.hardware.hook_source
            self._hook = None if source is None else Hook(source, plain.rig, Truth(plain.rig))
            self._choose_groups([*setup.channels, *setup.truth])
            self._nominal = plain.compile()

    @setting_up_simulator()
    def reset(self, seed: int) -> Sequence[float]:
        self.fault = None
        self.model = model = copy.copy(self._nominal)
        drives = self._plain.drives
        scatter(model, self._setup.scatter, seed)
        scales = {name: it.take_gear(model) * it.control_scale for name, it in drives.items()}
        phase = random.Random(seed).uniform(-1, 1)
        for drive in drives.values():
            drive.shift_frames(model, phase)
        self.data = data = start_data(model)
        self._world_step = self._start_world()
        _fill_histories(model, data)

        self._controls = data.ctrl.data
        self._inputs = [
            (action_index, int(model.actuator_ctrladr[model.actuator(actuator).id]), scale, origin)
            for action_index, action in enumerate(self._setup.actions)
            for drive, scale in [(drives[action.joint], scales[action.joint])]
            for origin in [drive.origin if action.control == "position" else 0.0]
            for actuator in drive.actuators
        ]
        self._wheels = [
            (data.joint(name).qpos.data, data.act[first:].data, drive.max_lag)
            for name, drive in drives.items()
            if drive.joint.control == "velocity"
            for first in model.actuator(drive.actuators[-1]).actadr
        ]
        self._watch_limits()
        episode = Episode(self._plain, model, data, self._setup.period_s, seed)
        self._readers = [group.start(episode) for group in self._groups]
        return self._read()

    def step(self, setpoints: Sequence[float]) -> Sequence[float]:
        model, data, controls = self.model, self.data, self._controls
        for action_index, at, scale, origin in self._inputs:
            controls[at] = setpoints[action_index] * scale + origin
        try:
            if world_step := self._world_step:
                for _ in range(self._substeps):
                    mujoco.mj_step(model, data)
                    world_step()
            else:
                mujoco.mj_step(model, data, self._substeps)
        except (mujoco.FatalError, SimulationError) as error:
            raise TorkletError(" ".join(str(error).split())) from None
        if self._warnings != self._no_warnings:
            raise TorkletError(
                f"The physics broke down by {data.time:.3f} s. Try a shorter timestep, softer"
                " springs or gains, more rotor inertia on light joints, or more <size memory>."
            )
        for position, target, max_lag in self._wheels:
            target[0] = max(position[0] - max_lag, min(position[0] + max_lag, target[0]))
        for cells, at, lowest, highest, fault in self._limits:
            if not lowest <= cells[at] <= highest:
                self.fault = fault
        return self._read()

    def stop(self) -> None:
        """Nothing moves between steps."""

    def close(self) -> None:
        """It holds nothing but memory."""

    def _start_world(self) -> Callable[[], None] | None:
        if self._hook is None:
            return None
        self._world_values = cells = np.zeros(len(self._hook.channels))
        mujoco.mj_forward(self.model, self.data)
        return self._hook.start(self.model, self.data, cells if len(cells) else None)

    def _read(self) -> list[float]:
        values: list[float] = []
        for reader in self._readers:
            values += reader()
        return [values[index] for index in self._order]

    def _watch_limits(self) -> None:
        """The faults that follow from the pose alone."""
        settings, data = self._setup.robot.settings, self.data
        self._warnings = data.warning.number.data
        self._no_warnings = data.warning.number.copy().data
        self._limits: list[tuple[Any, int, float, float, str]] = []
        for name, joint in settings.joints.items():
            if joint.is_guarded and joint.travel:
                position, origin = data.joint(name).qpos.data, self._plain.origins[name]
                lower, upper = (end + origin for end in joint.travel)
                lowest = min(lower, position[0]) - joint.margin
                highest = max(upper, position[0]) + joint.margin
                fault = faults.JOINT_LIMIT.text.format(joint=name)
                self._limits.append((position, 0, lowest, highest, fault))
        if settings.imu and (max_tilt := settings.safety.max_tilt):
            to_world = data.site(settings.imu.site).xmat.data
            self._limits.append((to_world, 8, math.cos(max_tilt), math.inf, faults.TILT_LIMIT.text))

    def _choose_groups(self, wanted: list[str]) -> None:
        groups, plain = list(self._all_groups()), self._plain
        for name in plain.robot.settings.sensors:
            if f"sensors.{name}" in wanted and (start := fit_input(plain, name)):
                groups.append(_Group([f"sensors.{name}"], start))
        known = [name for group in groups for name in group.names]
        for name in wanted:
            if name not in known:
                raise InputError(
                    f"With firmware=False there is no channel {name}: the model has the joints,"
                    " the IMU, its compass, analogue inputs and switches, but no other sensor."
                    f" {suggest(name, known)}"
                )
        self._groups = [group for group in groups if set(group.names) & set(wanted)]
        names = [name for group in self._groups for name in group.names]
        self._order = [names.index(name) for name in wanted]
        for sensor in (sensor for group in self._groups for sensor in group.sensors):
            if sensor == IMU_MOTION:
                plain.rig.spec.add_sensor(
                    name=sensor,
                    type=mujoco.mjtSensor.mjSENS_FRAMELINVEL,
                    objtype=mujoco.mjtObj.mjOBJ_SITE,
                    objname=plain.hardware.imu_site,
                )
            else:
                plain.add_sensor(sensor)

    def _all_groups(self) -> Iterator[_Group]:
        plain, pose = self._plain, ("x", "y", "z", *ATTITUDE)
        for name in plain.robot.settings.joints:
            yield from self._joint_groups(name)
        yield _Group([f"truth.base.{it}" for it in pose], readings.true_base)
        if plain.robot.settings.imu:
            yield _Group([f"truth.imu.{it}" for it in pose], readings.true_imu)
            for quantity in ("gyro", "accel"):
                names = [f"imu.{quantity[0]}{axis}" for axis in "xyz"]
                start = partial(readings.imu_vector, quantity=quantity)
                yield _Group(names, start, [f"imu.{quantity}"])
            names = [f"imu.{it}" for it in (*ATTITUDE, "heading")]
            yield _Group(names, readings.imu_attitude, ["imu.attitude", IMU_MOTION])
            if plain.robot.settings.imu.compass:
                yield _Group([f"imu.m{axis}" for axis in "xyz"], compass)
        if self._hook:
            names = [f"truth.{name}" for name in self._hook.channels]
            yield _Group(names, lambda _: self._world_values.tolist)

    def _joint_groups(self, name: str) -> Iterator[_Group]:
        plain = self._plain
        joint = plain.robot.settings.joints[name]
        if joint.feedback.measured:
            sensors = readings.joint_sensors(plain, name, self._setup.period_s)
            deviation = plain.position_errors(name).noise
            start = partial(readings.joint_motion, name=name, sensors=sensors, deviation=deviation)
            yield _Group([f"{name}.position", f"{name}.velocity"], start, sensors)
        if name in plain.drives:
            yield _Group([f"{name}.target"], partial(readings.joint_target, name=name))
            if joint.actuator.measures_effort() or not joint.actuator.closes_loop():
                reported = partial(readings.joint_effort, name=name, is_true=False)
                yield _Group([f"{name}.effort"], reported)
        effort = partial(readings.joint_effort, name=name, is_true=True)
        yield _Group([f"truth.{name}.effort"], effort)
        yield _Group([f"truth.{name}.position"], lambda it: it.data.joint(name).qpos.data.tolist)


def _fill_histories(model: Any, data: Any) -> None:
    """MuJoCo starts its delays with zeros. Fill them as if the robot had been held in its pose."""
    for index in np.flatnonzero(model.actuator_delay):
        controls = data.ctrl[model.actuator_ctrladr[index] :][: model.actuator_ctrlnum[index]]
        past = np.tile(controls, (model.actuator_history[index, 0], 1))
        mujoco.mj_initCtrlHistory(model, data, index, None, past)

    delays_s = model.sensor_delay.copy()
    model.sensor_delay[:] = 0
    mujoco.mj_forward(model, data)
    if not data.qvel.any():
        data.qacc[:] = 0
        mujoco.mj_rnePostConstraint(model, data)
        mujoco.mj_sensorAcc(model, data)
    model.sensor_delay[:] = delays_s
    for index in np.flatnonzero(delays_s):
        past = np.tile(data.sensor(index).data, (model.sensor_history[index, 0], 1))
        mujoco.mj_initSensorHistory(model, data, index, None, past, -model.opt.timestep)
