"""The commands that run a robot."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from torklet.cli import options
from torklet.cli.terminal import complain, progress_bar, replacing, say_pairs
from torklet.errors import InputError, TorkletError

Play = Annotated[
    str | None,
    Option(
        metavar="NAME|FILE", help="One of the robot's trajectories, or a table of t and joints."
    ),
]
Duration = Annotated[float | None, Option(metavar="S", help="How long to run, in seconds.")]
Out = Annotated[
    Path | None, Option(metavar="LOG", help="The log to write; by default ROBOT.mcap, here.")
]
Interpolation = Annotated[
    str | None, Option(metavar="step|linear|cubic", help="How keyframes are joined.")
]
Repeat = Annotated[
    int | None, Option(metavar="N", min=0, help="Play it N times; 0 repeats until the run ends.")
]


def sim(
    robot: options.Robot,
    play: Play = None,
    duration: Duration = None,
    settings: options.Settings = None,
    out: Out = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="Seeds the sensors' errors.")] = 0,
    interpolation: Interpolation = None,
    repeat: Repeat = None,
    column: options.Columns = None,
    unit: options.Units = None,
    rate: options.Rate = None,
) -> None:
    """Run a robot on the virtual board, and write a log and a plot."""
    from torklet.bundle.build import build_bundle
    from torklet.robot.file import parse_override
    from torklet.robot.folder import load_robot
    from torklet.runs.board import Board
    from torklet.runs.run import perform, plan_run
    from torklet.runs.virtual import open_virtual_port
    from torklet.tables import TableOptions

    loaded = load_robot(robot, dict(map(parse_override, settings or ())))
    bundle = build_bundle(loaded)
    table_options = TableOptions.from_flags(column or (), unit or (), rate)
    passes = True if repeat == 0 else repeat
    plan = plan_run(
        loaded, bundle.description, play, duration, interpolation, passes, table_options
    )
    log_path = _log_path(out, loaded.name)

    failure = None
    with replacing(log_path, Path(play) if play else None):
        port = open_virtual_port(loaded, bundle, seed)
        with Board(port, loaded) as board, progress_bar("Simulating") as progress:
            try:
                perform(
                    board, plan, log_path, {"seed": seed, "overrides": loaded.overrides}, progress
                )
            except TorkletError as error:
                failure = str(error)
            except KeyboardInterrupt:
                failure = "Interrupted."
        if not log_path.exists():
            raise TorkletError(failure)
    interpreter = port.board.interpreter.description
    where = f"{loaded.name} on a virtual {loaded.chip.title}, under {interpreter}"
    _report(where, log_path, failure)


def _log_path(out: Path | None, robot_name: str) -> Path:
    path = out or Path(f"{robot_name}.mcap")
    if path.suffix.lower() in (".csv", ".png", ".toml", ".py", ".xml"):
        raise InputError(
            f"--out {path}: a log is an MCAP file, so name it {path.with_suffix('.mcap')}."
            " `torklet convert` turns it into CSV."
        )
    return path


def _report(where: str, log_path: Path, failure: str | None) -> None:
    """Summarise and plot what was logged, even of a run that failed."""
    from torklet.analysis.summary import summarise
    from torklet.logs import read_log
    from torklet.plots import plot_log

    faulted = False
    if log_path.is_file():
        log, plot_path = read_log(log_path), log_path.with_suffix(".png")
        faulted = any(event.kind == "fault" for event in log.events)
        lines = [("robot", where), *summarise(log), ("log", f"{log_path} ({len(log.table)} rows)")]
        if len(log.table):
            with replacing(plot_path):
                plot_log(log, plot_path)
            lines.append(("plot", str(plot_path)))
        say_pairs(lines)
    if failure:
        complain(failure)
    if failure or faulted:
        raise Exit(1)
