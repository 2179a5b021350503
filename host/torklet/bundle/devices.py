"""Sorts the parts into drivers, and gives each its words and its turn in the loop."""

import itertools
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from torklet import formats
from torklet.bundle.attitude import ImuCalibration, attitude_block
from torklet.bundle.image import Image, record
from torklet.bundle.joints import allowed_misses
from torklet.devices.base import JointFacts, Timing
from torklet.devices.imu import Imu
from torklet.robot.settings import Part, Settings
from torklet_firmware import devices, imu
from torklet_sim.chips import Chip

_BITS_PER_I2C_BYTE = 9
_ATTITUDE_INSTRUCTIONS = 8000  # an estimate, to keep its tick apart from slow transfers
_SLOW_SHARE = 0.25  # of a tick
_SCHEDULE_TICKS = 5040  # how far ahead turns are compared


@dataclass
class Task:
    """One driver, which may serve several parts."""

    module: str
    period_ticks: int
    steps_us: list[float]  # what a sample is estimated to take, tick by tick
    parts: list[Part] = field(default_factory=list)
    phase_ticks: int = 0

    def load_us(self, phase_ticks: int) -> NDArray[np.float64]:
        """What it adds to each of the coming ticks, if it starts in this one."""
        load_us = np.zeros(_SCHEDULE_TICKS)
        for step, cost_us in enumerate(self.steps_us, phase_ticks):
            load_us[step :: self.period_ticks] += cost_us
        return load_us

    def title(self) -> str:
        if not self.parts:
            return "the attitude filter"
        device = self.parts[0].device
        where = f" on bus {device.bus_name()}" if device.bus_name() else ""
        if (address := device.bus_address()) is not None and len(self.parts) == 1:
            where += f" at {address:#04x}"
        return f"{', '.join(part.key for part in self.parts)} ({device.driver}{where})"


def plan_tasks(settings: Settings, chip: Chip) -> list[Task]:
    tasks: dict[object, Task] = {}
    for part in settings.parts():
        device, period_ticks = part.device, settings.period_ticks(part.device)
        key = (device.driver, device.bus_name(), period_ticks) if device.SHARES_DRIVER else part.key
        module = f"torklet_firmware.drivers.{device.driver}"
        task = tasks.setdefault(key, Task(module, period_ticks, []))
        task.parts.append(part)
        if (bus := device.bus_name()) is not None:
            byte_us = _BITS_PER_I2C_BYTE / settings.buses[bus].frequency_hz * 1e6
            transfers = device.transfers(Timing(settings.rate_hz, period_ticks))
            task.steps_us += [size * byte_us + chip.timing.i2c_overhead_us for size in transfers]

    load_us = np.zeros(_SCHEDULE_TICKS)
    if reader := tasks.get("imu"):
        cost_us = _ATTITUDE_INSTRUCTIONS * chip.timing.ns_per_instruction / 1000
        phase_ticks = len(reader.steps_us) % reader.period_ticks
        tasks["attitude"] = Task(imu.__name__, reader.period_ticks, [cost_us], [], phase_ticks)
        load_us += reader.load_us(0) + tasks["attitude"].load_us(phase_ticks)
    others = [task for key, task in tasks.items() if key not in ("imu", "attitude")]
    for task in sorted(others, key=lambda task: -sum(task.steps_us)):
        phases = range(min(task.period_ticks, 16))
        task.phase_ticks = min(phases, key=lambda phase: load_us @ task.load_us(phase))
        load_us += task.load_us(task.phase_ticks)
    return list(tasks.values())


def add_devices(
    image: Image, settings: Settings, tasks: list[Task]
) -> tuple[list[dict[str, Any]], dict[str, int]]:
    """Returns the drivers' settings, and where each part's record begins, by its key."""
    facts = {
        name: JointFacts(index, joint.effort_limit)
        for index, (name, joint) in enumerate(settings.joints.items())
    }
    units = itertools.count()
    entries, addresses = [], {}
    for number, task in enumerate(tasks):
        block, words, parts = f"device{number}", list[int](), []
        for part in task.parts:
            joint = facts[part.joint] if part.joint else None
            addresses[part.key] = len(image.words) + len(words)
            words += part.device.record(joint)
            entry = part.device.firmware_settings(Timing(settings.rate_hz, task.period_ticks))
            if joint:
                entry["joint"] = joint.index
            if part.device.encoder_units():
                entry["unit"] = next(units)
            parts.append(entry)
        image.add(block, words)
        entries.append(
            {
                "module": task.module,
                "key": task.parts[0].key if task.parts else "imu",
                "block": block,
                "period_ticks": task.period_ticks,
                "parts": parts,
            }
        )
    image.add_records("devices", (_schedule_record(task, settings.rate_hz) for task in tasks))
    image.add("buses", [0] * devices.WORDS)
    image.add("quaternion", [round(1 / formats.QUATERNION), 0, 0, 0])
    if settings.imu:
        _add_attitude(image, settings, settings.imu)
    return entries, addresses


def _schedule_record(task: Task, rate_hz: int) -> list[int]:
    share = max(task.steps_us, default=0) * rate_hz / 1e6
    return record(
        devices.RECORD,
        {
            devices.PERIOD_TICKS: task.period_ticks,
            devices.WAIT_TICKS: task.phase_ticks + 1,
            devices.IS_SLOW: task.period_ticks > len(task.steps_us) and share > _SLOW_SHARE,
            devices.MAX_MISSES: allowed_misses(task.period_ticks, rate_hz),
        },
    )


def _add_attitude(image: Image, settings: Settings, chip: Imu) -> None:
    compass = chip.compass
    words = attitude_block(
        rate_hz=settings.rate_hz / settings.period_ticks(chip),
        gyro_scale=chip.gyro_scale(),
        accel_scale=chip.accel_scale(),
        mag_scale=compass.microtesla_per_count() if compass else None,
        mag_rate_hz=settings.rate_hz / settings.period_ticks(compass) if compass else None,
        mounting=chip.mounting,
        calibration=ImuCalibration(**chip.calibration.model_dump()),
        time_constant_s=chip.time_constant_s,
    )
    image.add("attitude", words)
    image.add("imu_raw", [0] * imu.RAW_WORDS)
    image.add("imu_body", [0] * 9)
