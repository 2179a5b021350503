"""A robot's actuator: what the simulator assumes of it, and the `sim` keys that a fit replaces."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from torklet.bundle.spare_time import TICK_INSTRUCTIONS
from torklet.devices.pulse_servo import PulseServo
from torklet.errors import InputError, setting_up_simulator, suggest
from torklet.fitting.dynamics import Parameters
from torklet.fitting.loads import Load, model_load
from torklet.robot.folder import Robot
from torklet.robot.model import describe_hardware
from torklet_sim.devices import make_device
from torklet_sim.rig import Rig

_DRIVERS = ("h_bridge", "hobby_servo", "pca9685", "dynamixel", "feetech")
_SHARED = ("damping", "friction", "load_friction", "rotor_inertia", "delay_s")


@dataclass(frozen=True)
class Actuator:
    robot: Robot
    joint: str
    device: Any  # the simulator's model of it
    model: Any  # MuJoCo's, without any device

    @property
    def settings(self) -> Any:
        return self.robot.settings.joints[self.joint].actuator

    @property
    def is_servo(self) -> bool:
        return bool(self.settings.closes_loop())

    def latency_s(self, tick_s: float | None) -> float:
        """The part of a log's delay that the loop causes, and that a simulation has already."""
        settings, tick_s = self.settings, tick_s or 1 / self.robot.settings.rate_hz
        if settings.driver == "h_bridge":
            work_s = TICK_INSTRUCTIONS * self.robot.chip.timing.ns_per_instruction / 1e9
            return work_s + tick_s / 2  # a command is worked out, and then held for a tick
        if isinstance(settings, PulseServo):
            frame_s, pulse_s = 1 / settings.frequency_hz, sum(settings.pulse_us) / 2e6
            return float((tick_s + frame_s) / 2 + pulse_s)
        # A bus servo's position is also one exchange old.
        return 1.5 * (1 / float(settings.rate_hz) if settings.rate_hz else tick_s)

    def load(self, pose: Mapping[str, float]) -> Load:
        return model_load(self.model, self.joint, pose)

    def assumed(self) -> Parameters:
        device = self.device
        source = getattr(device, "mechanics", device.sim)
        shared = {name: getattr(source, name) for name in _SHARED}
        if isinstance(self.settings, PulseServo):
            volts, constant = source.voltage_limit, source.torque_constant
            stall_torque = constant * volts / source.resistance
            return Parameters(source.gain / volts, stall_torque, volts / constant, **shared)
        gain = source.gain if self.is_servo else 1.0
        specs = device.settings
        return Parameters(gain, specs.stall_torque, specs.no_load_speed, **shared)

    def sim_settings(self, fitted: Parameters) -> dict[str, float]:
        """The inverse of `assumed`, by each value's full key in robot.toml."""
        values = fitted._asdict()
        if isinstance(self.settings, PulseServo):
            volts = self.device.sim.voltage_limit
            values["gain"] *= volts
            values["torque_constant"] = constant = volts / values.pop("no_load_speed")
            values["resistance"] = constant * volts / values.pop("stall_torque")
        elif not self.is_servo:
            del values["gain"]
        key = self.device.part.key
        return {f"{key}.sim.{name}": float(f"{value:.4g}") for name, value in values.items()}


def find_actuator(robot: Robot, joint: str | None) -> Actuator:
    joints = robot.settings.joints
    if joint is None and len(joints) == 1:
        joint = next(iter(joints))
    if joint is None or joint not in joints:
        raise InputError(
            f"--joint must name a joint of {robot.name}. {suggest(joint or '', joints)}"
        )
    settings = joints[joint].actuator
    if settings.driver not in _DRIVERS or getattr(settings, "mode", "position") != "position":
        raise InputError(
            f"There is no fit for {joint}'s {settings.driver} as it is set up. It takes an"
            " h_bridge, a hobby_servo, a pca9685, or a dynamixel or feetech in position mode."
        )
    hardware = describe_hardware(robot)
    part = next(it for it in hardware.parts if it.key == f"joints.{joint}.actuator")
    with setting_up_simulator():
        device = make_device(part, seed=0)
        device.fit(Rig(hardware))
        return Actuator(robot, joint, device, Rig(hardware).compile())
