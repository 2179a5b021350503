"""The commands that find a board, put a robot on it, or stand in for one."""

import signal
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from torklet.cli import options
from torklet.cli.terminal import say


def ports() -> None:
    """List the serial ports that probably lead to a board."""
    from torklet.link.discovery import NONE_FOUND, likely_boards

    say("\n".join(map(str, likely_boards())) or NONE_FOUND)


def board(
    robot: options.Robot,
    link: Annotated[
        Path | None,
        Option(metavar="PATH", help="Where its port appears; without it, on a loopback socket."),
    ] = None,
    settings: options.Settings = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="Seeds the sensors' errors.")] = 0,
) -> None:
    """Serve an unflashed virtual board with a robot's hardware, in real time, until Ctrl-C."""
    from torklet.flashing.unflashed import unflashed_board
    from torklet.robot.file import parse_override
    from torklet.robot.folder import load_robot

    loaded = load_robot(robot, dict(map(parse_override, settings or ())))
    endings = [getattr(signal, name, signal.SIGINT) for name in ("SIGINT", "SIGTERM", "SIGHUP")]
    for ending in endings:
        signal.signal(ending, lambda *_: sys.exit())
    with unflashed_board(loaded, link, seed) as server:
        for ending in endings:
            signal.signal(ending, lambda *_: server.stop())
        say(f"A virtual {loaded.chip.title} with the hardware of {loaded.name}. Ctrl-C ends it.")
        say(f"Use --port {server.port}")
        sys.stdout.flush()
        server.run()
