"""The commands that look at data."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from torklet.cli import options
from torklet.cli.terminal import progress_bar, replacing, say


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
    with replacing(out, log):
        plot_log(recorded, out)
    say(f"Wrote {out}")


def convert(
    source: Annotated[Path, Argument(metavar="SOURCE", help="A log or a table.")],
    destination: Annotated[
        Path, Argument(metavar="DEST", help="A .csv or .parquet file, or a .bag folder for ROS 2.")
    ],
    column: options.Columns = None,
    unit: options.Units = None,
    rate: options.Rate = None,
) -> None:
    """Write a log or a table as clean CSV, as Parquet or as a ROS 2 bag."""
    from torklet.logs import export

    table_options = options.table_options(column, unit, rate)
    with replacing(destination, source), progress_bar("Converting") as progress:
        rows = export.convert(source, destination, progress, table_options)
    say(f"Wrote {rows} rows to {destination}")


def replay(
    source: Annotated[
        Path, Argument(metavar="SOURCE", help="A table of t, gx..gz, ax..az and perhaps mx..mz.")
    ],
    out: Annotated[Path, Option(metavar="CSV", help="Where to write t, qw, qx, qy, qz.")],
    no_mag: Annotated[bool, Option("--no-mag", help="Leave the compass out.")] = False,
    column: options.Columns = None,
    unit: options.Units = None,
    rate: options.Rate = None,
) -> None:
    """Run recorded IMU samples through the firmware's attitude filter."""
    from torklet.analysis.replay import imu_samples, replay_imu
    from torklet.logs.export import write_csv
    from torklet.tables import read_table

    table = read_table(source, options.table_options(column, unit, rate))
    with replacing(out, source), progress_bar("Replaying") as progress:
        attitude = replay_imu(imu_samples(table), use_mag=not no_mag, progress=progress)
        write_csv(attitude, out)
    say(f"Wrote {len(attitude)} rows to {out}")
