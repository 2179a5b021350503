"""The commands that look at data."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from torklet.cli import options
from torklet.errors import InputError
from torklet.outputs import new_output
from torklet.terminal import progress_bar, say


def plot(
    log: Annotated[Path, Argument(metavar="LOG")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Save a .png, .svg or .pdf; else open a window.")
    ] = None,
) -> None:
    """Plot a log. With no display and no --out, the picture goes beside the log."""
    from torklet.logs import read_log
    from torklet.plots import can_open_window, check_picture_path, plot_log

    recorded = read_log(log)
    if out is None and not can_open_window():
        out = log.with_suffix(".png")
    if out is None:
        plot_log(recorded, None)
        return
    check_picture_path(out)
    with new_output(out, log) as out:
        plot_log(recorded, out)
    say(f"Wrote {out}")


def convert(
    source: Annotated[Path, Argument(metavar="SOURCE", help="A log, a table or a robot.")],
    destination: Annotated[
        Path,
        Argument(
            metavar="DEST",
            help="A .csv, .parquet or .mcap file, a .bag folder for ROS 2, or an .xml for a robot.",
        ),
    ],
    column: options.Columns = None,
    unit: options.Units = None,
    rate: options.Rate = None,
) -> None:
    """Write a log or a table as clean CSV, as Parquet, as a log or as a ROS 2 bag.

    Or write a robot as one plain MuJoCo model, with its PD, motors and delays, for training.
    """
    if _is_robot(source, destination):
        if column or unit or rate is not None:
            raise InputError("--column, --unit and --rate are for tables. Leave them out.")
        _convert_robot(source, destination)
        return
    from torklet.tables import export

    table_options = options.table_options(column, unit, rate)
    with new_output(destination, source) as destination, progress_bar("Converting") as progress:
        rows = export.convert(source, destination, progress, table_options)
    say(f"Wrote {rows} rows to {destination}")


def _is_robot(source: Path, destination: Path) -> bool:
    from torklet.robot.folder import bundled_robots

    if os.path.isfile(source):  # noqa: PTH113, which raises for a name that is too long
        return source.name == "robot.toml"
    is_folder = os.path.isfile(source / "robot.toml")  # noqa: PTH113
    is_bundled = str(source) in bundled_robots() and not os.path.lexists(source)
    return is_folder or is_bundled or destination.suffix.lower() == ".xml"


def _convert_robot(source: Path, destination: Path) -> None:
    from torklet.learning.plain.export import write_model

    if destination.suffix.lower() != ".xml":
        raise InputError(f"{source} is a robot, and becomes a MuJoCo model. End DEST in .xml.")
    written, omissions = write_model(options.load(str(source), None), destination)
    say(f"Wrote {written}. It leaves out:")
    for omission in omissions:
        say(f"  {omission}.")


def replay(
    sources: Annotated[
        list[Path],
        Argument(
            metavar="SOURCE",
            help="A capture, a full-rate log, a table of IMU samples, or a table for each sensor.",
        ),
    ],
    out: Annotated[
        Path,
        Option(metavar="FILE", help="Where to write the result: .csv, .parquet, .mcap or .bag."),
    ],
    settings: options.Settings = None,
    robot: Annotated[
        str | None,
        Option("--robot", metavar="ROBOT", help="Use this robot's settings, not the log's own."),
    ] = None,
    no_mag: Annotated[bool, Option("--no-mag", help="Leave the compass out.")] = False,
    column: options.Columns = None,
    unit: options.Units = None,
    rate: options.Rate = None,
) -> None:
    """Run a log's inputs through the firmware again, or IMU samples through its attitude filter."""
    from torklet.capture.stored import read_capture
    from torklet.cli.replaying import replay_log, replay_table
    from torklet.logs.reader import is_log

    log = next(filter(is_log, sources), None)
    if log and len(sources) > 1:
        raise InputError(f"{log} is a log, which is replayed alone. Leave out the other files.")
    if log and (stored := read_capture(log)):
        replay_log(log, stored, out, settings or [], robot, not no_mag)
    else:
        table_options = options.table_options(column, unit, rate)
        replay_table(sources, log, table_options, out, bool(settings or robot), not no_mag)
