"""A robot's model with its parts and its PD built in, from the virtual board's own figures."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from torklet.devices.base import Timing
from torklet.devices.custom import Custom
from torklet.errors import InputError, setting_up_simulator
from torklet.learning.plain.drives import Drive
from torklet.learning.plain.timing import Latencies, delay
from torklet.robot.folder import Robot
from torklet.robot.joint import Joint
from torklet.robot.model import describe_hardware
from torklet_sim.devices import InertialChip, make_device
from torklet_sim.engine import mujoco
from torklet_sim.hardware import ADC_FULL_SCALE_V
from torklet_sim.plain import PlainSensor
from torklet_sim.rig import Rig

_Sensor, _Object = mujoco.mjtSensor, mujoco.mjtObj
_LOAD_POSES = 64
_UNIFORM_DEVIATION = 12**-0.5  # of the error that rounding to steps of 1 makes
_FULL_SCALE_COUNTS = 2**15


class _QuietRig(Rig):
    """Takes the parts' inertia and friction, but not their actuators or their recording."""

    def add_actuator(self, name: str, joint: Any, effort_limit: float = math.inf) -> None:
        self.switch_off_actuators(joint)

    def record_own_values(self, count: int) -> int:
        return 0

    def _record(self, sensors: object, object_type: Any, name: str) -> int:
        return 0


class PlainModel:
    """Add to `rig` if need be, then `compile`. A sensor has the name of its channel."""

    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        self.hardware = describe_hardware(robot)
        self.latencies = Latencies(robot)
        self.parts = {part.key: part for part in self.hardware.parts}
        self.drives: dict[str, Drive] = {}
        self.origins: dict[str, float] = {}  # the model's position where the board's is 0
        with setting_up_simulator():
            self.rig = _QuietRig(self.hardware)
            self._fit_parts()

    def sensor_names(self) -> Iterator[str]:
        """All that `add_sensor` takes."""
        for name, joint in self.robot.settings.joints.items():
            if joint.feedback.measured:
                yield from (f"{name}.position", f"{name}.velocity")
        if self.robot.settings.imu:
            yield from ("imu.gyro", "imu.accel", "imu.attitude")

    def add_sensor(self, name: str) -> None:
        """`noise` is for the reader to add: MuJoCo only stores it."""
        spec, (owner, quantity) = self.rig.spec, name.split(".")
        if spec.sensor(name):
            raise InputError(f"The model has a sensor named {name}, as a channel is. Rename it.")
        sensor = spec.add_sensor(name=name)
        if owner == "imu":
            errors = self._aim_at_imu(sensor, quantity)
        else:
            errors = self._aim_at_joint(sensor, owner, quantity)
        sensor.noise = errors.noise
        # mj_step works out its sensors before it moves anything, so they are a step old anyway.
        delay(sensor, errors.delay_s - self.timestep_s, self.timestep_s)

    def compile(self) -> Any:
        """With the keyframe "start", in which each joint has the set-point that arming gives it."""
        spec, model = self.rig.spec, self.rig.compile()
        data = start_data(model)
        for name, drive in self.drives.items():
            rest = getattr(drive.joint.actuator, "rest", None)  # of a servo that cannot be read
            position = data.joint(name).qpos[0] if rest is None else rest
            for actuator in (model.actuator(it).id for it in drive.actuators):
                if drive.joint.control == "position":
                    data.ctrl[model.actuator_ctrladr[actuator]] = position
                if (first := model.actuator_actadr[actuator]) >= 0:
                    data.act[first] = position  # the target, on its way to the set-point
        key = spec.key("start") or spec.add_key(name="start")
        key.time, key.ctrl, key.act = 0.0, data.ctrl, data.act
        return self.rig.compile()

    def position_errors(self, name: str) -> PlainSensor:
        """Of a joint's reading, before it is rounded."""
        joint = self.robot.settings.joints[name]
        source = joint.sensor or joint.actuator
        part = self.parts[f"joints.{name}.{'sensor' if joint.sensor else 'actuator'}"]
        own = make_device(part, 0).plain_sensor()
        noise, chip = own.noise, self.robot.chip
        if "adc" in source.pins().values() and (travel := getattr(source, "travel", None)):
            steps = _UNIFORM_DEVIATION / 2**chip.adc_bits
            noise = travel * math.hypot(chip.adc_noise_v / ADC_FULL_SCALE_V, steps)
        return PlainSensor(noise, own.delay_s + self.latencies.reading_s(source))

    def smoothing(self, joint: Joint) -> float:
        """The share of a new difference of positions that the velocity takes on."""
        period_s = self.latencies.period_s(joint.sensor or joint.actuator)
        return 1 - math.exp(-math.tau * joint.velocity_filter_hz * period_s)

    def imu_chip(self, seed: int) -> InertialChip[Any, Any]:
        """With the errors that the virtual board's has for this seed."""
        chip = make_device(self.parts["imu"], seed)
        assert isinstance(chip, InertialChip)
        chip.mount(chip.settings.mounting)
        return chip

    def _fit_parts(self) -> None:
        rig, joints = self.rig, self.robot.settings.joints
        motors = {}
        for name, joint in joints.items():
            device = make_device(self.parts[f"joints.{name}.actuator"], 0)
            if not isinstance(joint.actuator, Custom):  # whose `fit` would ask for that code
                device.fit(rig)
            rig.joint(name, f"joints.{name}")
            motors[name] = device.plain_motor(rig)
            if motors[name] is None and not joint.is_read_only:
                raise InputError(
                    f"joints.{name}.actuator is a {joint.actuator.driver} part, whose model is"
                    " Python code that plain MuJoCo cannot run. Train through the firmware, or"
                    " put the nearest built-in driver in its place."
                )
        if imu := self.robot.settings.imu:
            rig.site(imu.site, "imu")

        model = rig.compile()
        self.timestep_s = float(model.opt.timestep)
        start = start_data(model)
        for name, joint in joints.items():
            self.origins[name] = _origin(joint, float(start.joint(name).qpos[0]))
            if (motor := motors[name]) and not joint.is_read_only:
                delay_s = self.latencies.command_s(joint.actuator) + motor.delay_s
                self.drives[name] = Drive(name, joint, motor, delay_s, self.origins[name])
        loads = _usual_loads(model, start, joints)
        for name, drive in self.drives.items():
            drive.add_to(rig.spec, loads[name])

    def _aim_at_joint(self, sensor: Any, name: str, quantity: str) -> PlainSensor:
        joint, errors = self.robot.settings.joints[name], self.position_errors(name)
        sensor.objtype, sensor.objname = _Object.mjOBJ_JOINT, name
        noise = math.hypot(errors.noise, joint.feedback.travel_per_count * _UNIFORM_DEVIATION)
        if quantity == "position":
            sensor.type = _Sensor.mjSENS_JOINTPOS
            return PlainSensor(noise, errors.delay_s)
        # The board takes the difference of two positions, and passes it through a first-order lag.
        sensor.type = _Sensor.mjSENS_JOINTVEL
        period_s = self.latencies.period_s(joint.sensor or joint.actuator)
        share = self.smoothing(joint)
        return PlainSensor(
            noise * share / period_s * math.sqrt(2 / (2 - share)),
            errors.delay_s + period_s * (1 / share - 0.5),
        )

    def _aim_at_imu(self, sensor: Any, quantity: str) -> PlainSensor:
        settings = self.robot.settings
        imu, chip = settings.imu, self.imu_chip(0)
        assert imu is not None
        chip.fit(self.rig)
        told = imu.firmware_settings(Timing(settings.rate_hz, settings.period_ticks(imu)))
        accel, gyro = chip.signals(told)
        signal = accel if quantity == "accel" else gyro
        lag_s = 1 / (math.tau * signal.filter.bandwidth_hz)
        delay_s = max(signal.filter.delay_ms * 1e-3, lag_s) + self.latencies.reading_s(imu)
        sensor.objtype, sensor.objname = _Object.mjOBJ_SITE, imu.site
        if quantity == "attitude":  # the filter takes each rate for the whole period before it
            sensor.type = _Sensor.mjSENS_FRAMEQUAT
            return PlainSensor(0.0, delay_s - self.latencies.period_s(imu) / 2)
        sensor.type = _Sensor.mjSENS_ACCELEROMETER if quantity == "accel" else _Sensor.mjSENS_GYRO
        sensor.cutoff = _FULL_SCALE_COUNTS / signal.counts_per_unit
        counts = math.hypot(signal.noise_counts * chip.sim.noise_scale, _UNIFORM_DEVIATION)
        return PlainSensor(counts / signal.counts_per_unit, delay_s)


def start_data(model: Any) -> Any:
    """New data, in the keyframe "start" if there is one."""
    data = mujoco.MjData(model)
    if (start := mujoco.mj_name2id(model, _Object.mjOBJ_KEY, "start")) >= 0:
        mujoco.mj_resetDataKeyframe(model, data, start)
    return data


def _origin(joint: Joint, start: float) -> float:
    if joint.home:
        return start - joint.home.position if joint.home.method == "pose" else 0.0
    return start if joint.feedback.count_at_zero is None else 0.0


def _usual_loads(model: Any, data: Any, joints: dict[str, Joint]) -> dict[str, float]:
    """The mean effort that gravity takes of each joint, over poses within their ranges."""
    random, total = np.random.default_rng(0), np.zeros(model.nv)
    data.qvel[:] = 0
    for _ in range(_LOAD_POSES):
        for name, joint in joints.items():
            data.joint(name).qpos = random.uniform(*(joint.travel or (-math.pi, math.pi)))
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_rne(model, data, 0, data.qfrc_bias)
        total += np.abs(data.qfrc_bias)
    return {name: float(total[model.joint(name).dofadr[0]]) / _LOAD_POSES for name in joints}
