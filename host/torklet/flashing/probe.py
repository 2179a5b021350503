"""Has a flashed board test its devices and time itself, and words the result."""

import platform
from dataclasses import dataclass
from importlib import metadata

from pydantic import BaseModel, ValidationError

from torklet.bundle.build import Bundle
from torklet.errors import TorkletError
from torklet.flashing.repl import Repl
from torklet.link.prompt import open_firmware_port
from torklet.link.wording import fault_text
from torklet.robot.folder import Robot
from torklet.runs.board import Board
from torklet.runs.real import require_bundle
from torklet_protocol import codes


class _Report(BaseModel):
    mean_tick_us: int
    worst_tick_us: int
    jitter_us: int
    overruns: int
    collection_us: int
    free_bytes: int
    version: list[int]
    answering: list[bool]
    fault: int
    subject: int
    warnings: str
    i2c: dict[str, list[int]]


@dataclass(frozen=True)
class Probe:
    lines: list[tuple[str, str]]
    problems: list[str]


def probe(robot: Robot, bundle: Bundle, port: str) -> Probe:
    with Board(open_firmware_port(port), robot) as board:
        require_bundle(board, robot, bundle, port)
        description = board._description
    with Repl(port) as repl:
        printed = repl.run("from torklet_firmware import selftest; selftest.main()", timeout_s=60)
    try:
        report = _Report.model_validate_json(printed.strip().rpartition("\n")[2])
    except ValidationError:
        raise TorkletError(f"The board's self-test printed {printed[-200:]!r}. Flash it.") from None

    host = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    version = ".".join(map(str, report.version))
    timing = f"{report.mean_tick_us} µs on average, {report.worst_tick_us} µs at worst"
    lines = [
        ("host", f"Torklet {metadata.version('torklet')}, {host}"),
        ("board", f"MicroPython {version} on {port}, bundle {description.bundle}"),
        ("tick", f"{timing}, {report.overruns} overruns; disarmed and without telemetry"),
        ("jitter", f"{report.jitter_us} µs at worst"),
        ("collection", f"{report.collection_us} µs, leaving {report.free_bytes // 1000} kB free"),
    ]
    for name, addresses in report.i2c.items():
        found = ", ".join(f"{address:#04x}" for address in addresses) or "nothing"
        lines.append((f"bus {name}", f"{found} answered"))
    devices = list(zip(description.devices, report.answering, strict=False))
    lines += [("device", f"{title}: {'ok' if ok else 'NO ANSWER'}") for title, ok in devices]
    lines += [("warning", line.removeprefix("warning: ")) for line in report.warnings.splitlines()]

    problems, silent = [], [title for title, ok in devices if not ok]
    if report.fault and report.fault not in (codes.DEVICE_MISSING, codes.DEVICE_SILENT):
        problems.append(fault_text(report.fault, report.subject, description))
        # A bus of servos is one device, and its alarm tells which of them is to blame.
        blamed_key = problems[0].partition(" (")[0]
        silent = [title for title in silent if blamed_key not in title]
    problems += [f"{title} does not answer. Check its wiring and power." for title in silent]
    if report.overruns > description.rate_hz / 100:
        fitting_hz = int(0.7e6 / report.worst_tick_us)  # an armed tick is longer
        problems.append(f"The loop overruns even when disarmed. Try rate_hz = {fitting_hz}.")
    return Probe(lines, problems)
