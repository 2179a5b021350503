"""Whether a robot fits its board's buses, time, link and RAM. All figures are estimates.

What cannot work is refused, with a rate that would. A tick that is merely too long is only noted:
the loop survives overruns, and the simulator shows what they do.
"""

from dataclasses import dataclass, field

import numpy as np

from torklet.bundle.schedule import Task, plan_tasks
from torklet.errors import InputError
from torklet.link.description import Description
from torklet.link.telemetry import plan_subscription
from torklet.robot.folder import Robot
from torklet.robot.settings import Settings
from torklet_sim.chips import Chip

_ROUND_RATES_HZ = (5000, 4000, 2500, 2000, 1000, 800, 500, 400, 250, 200, 125, 100, 50)
_BAUD_RATES = (115_200, 1_000_000, 2_000_000, 3_000_000)
_MOST_BUS_SHARE = 0.95
# In the virtual board's instructions: an armed tick with a telemetry frame, and its extras.
TICK_INSTRUCTIONS = 25_000
_HEARTBEAT_INSTRUCTIONS = 22_000
_JOINT_INSTRUCTIONS = 2_500
# On the heap, beside the arrays: the firmware's code, its buffers, and room to start up in.
_FIRMWARE_BYTES = 63_000
_JSON_BYTES_PER_BYTE = 4
_MOST_HEAP_SHARE = 0.9


@dataclass
class Budget:
    lines: list[tuple[str, str]] = field(default_factory=list)  # a heading, and its figure
    doubts: list[str] = field(default_factory=list)


def check_budget(
    robot: Robot, tasks: list[Task], description: Description, files: dict[str, bytes]
) -> Budget:
    settings, budget = robot.settings, Budget()
    if problem := _impossibility(settings, tasks):
        raise InputError(f"robot.toml: {problem} {_advice(robot)}")
    for name in settings.buses:
        budget.lines.append((f"bus {name}", f"{_bus_share(name, tasks):.0%} busy"))
    tick_us, period_us = _tick_us(settings, robot.chip, tasks), 1e6 / settings.rate_hz
    budget.lines.append(("tick", f"{tick_us:.0f} of {period_us:.0f} µs at worst"))
    if tick_us > period_us:
        budget.doubts.append(
            f"A tick is estimated to take up to {tick_us:.0f} µs of its {period_us:.0f}, so expect"
            f" overruns. {_advice(robot)}"
        )

    telemetry = robot.settings.telemetry
    plan = plan_subscription(
        description,
        telemetry.channels,
        telemetry.rate_hz,
        robot.host_period_ticks() if robot.has_controller_on("host") else None,
    )
    rate_hz = description.rate_hz / plan.period_ticks
    budget.lines.append(("telemetry", f"{len(plan.channels)} channels at {rate_hz:.4g} Hz"))

    used, heap = _ram_bytes(description, files), robot.chip.heap_bytes
    if used > heap * _MOST_HEAP_SHARE:
        raise InputError(
            f"This robot needs an estimated {used // 1000} kB of RAM, and the {robot.chip.title}"
            f" has {heap // 1000} kB. Use fewer devices, less code, or a larger board."
        )
    budget.lines.append(("RAM", f"{used // 1000} of {heap // 1000} kB"))
    return budget


def _impossibility(settings: Settings, tasks: list[Task]) -> str | None:
    for name in settings.buses:
        if (share := _bus_share(name, tasks)) > _MOST_BUS_SHARE:
            keys = ", ".join(part.key for task in tasks if task.bus == name for part in task.parts)
            return f"buses.{name} would be busy {share:.0%} of the time with {keys}."
    period_us = 1e6 / settings.rate_hz
    if (waiting_us := _worst_us([task for task in tasks if task.bus])) > period_us:
        return (
            f"rate_hz = {settings.rate_hz} gives a tick {period_us:.0f} µs, and bus transfers alone"
            f" take up to {waiting_us:.0f} µs."
        )
    return None


def _advice(robot: Robot) -> str:
    """Names the fastest round rate, and the slowest baud rates, that pass the same checks."""
    settings, changes = robot.settings, []
    for rate_hz in _ROUND_RATES_HZ:
        if rate_hz < settings.rate_hz and _fits(settings, robot.chip, rate_hz=rate_hz):
            changes.append(f"rate_hz = {rate_hz} would fit")
            break
    for baud_rate in _BAUD_RATES:
        faster = {
            name: bus.model_copy(update={"baud_rate": baud_rate})
            for name, bus in settings.buses.items()
            if bus.kind == "uart" and bus.baud_rate < baud_rate
        }
        if faster and _fits(settings, robot.chip, buses=settings.buses | faster):
            changes.append(f"baud_rate = {baud_rate} would fit, if the devices take it")
            break
    if not changes:
        return "Use faster buses, more of them, or fewer devices."
    return f"{'; '.join(changes)}. So might slower sensors, or more buses."


def _fits(settings: Settings, chip: Chip, **changes: object) -> bool:
    changed = settings.model_copy(update=changes)
    tasks = plan_tasks(changed, chip)
    in_time = _tick_us(changed, chip, tasks) * changed.rate_hz <= 1e6
    return in_time and not _impossibility(changed, tasks)


def _bus_share(name: str, tasks: list[Task]) -> float:
    return sum(task.load.bus_us * task.timing.rate_hz for task in tasks if task.bus == name) / 1e6


def _worst_us(tasks: list[Task]) -> float:
    return float(np.sum([task.load_us(task.phase_ticks) for task in tasks], axis=0).max())


def _tick_us(settings: Settings, chip: Chip, tasks: list[Task]) -> float:
    instruction_us = chip.timing.ns_per_instruction / 1000
    loads_us = [task.load_us(task.phase_ticks) for task in tasks]
    crowded = np.any([task.is_slow & (us > 0) for task, us in zip(tasks, loads_us, strict=True)], 0)
    instructions = TICK_INSTRUCTIONS + _JOINT_INSTRUCTIONS * len(settings.joints)
    ticks_us = (instructions + ~crowded * _HEARTBEAT_INSTRUCTIONS) * instruction_us
    return float((ticks_us + np.sum(loads_us, axis=0)).max())


def _ram_bytes(description: Description, files: dict[str, bytes]) -> int:
    own_code = sum(
        len(data)
        for path, data in files.items()
        if path.endswith(".py") and not path.startswith("lib/torklet_")
    )
    return (
        _FIRMWARE_BYTES
        + 4 * (description.pool_words + description.journal.buffer_words)
        + len(files["memory.bin"])
        + len(files["description.bin"])
        + _JSON_BYTES_PER_BYTE * len(files["settings.json"])
        + own_code
    )
