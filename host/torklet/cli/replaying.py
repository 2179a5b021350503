"""The two things that `replay` does."""

from pathlib import Path

from typer import Exit

from torklet.analysis.replay import replay_imu
from torklet.analysis.replay_checks import warn_of_disagreement
from torklet.analysis.replay_log import replay_capture
from torklet.analysis.replay_samples import Samples, logged_samples, read_samples
from torklet.capture.stored import Stored
from torklet.errors import InputError
from torklet.outputs import new_output
from torklet.robot.file import parse_override
from torklet.robot.folder import load_robot
from torklet.tables import TableOptions, read_table
from torklet.tables.export import output_form, write_table
from torklet.terminal import complain, progress_bar, say

_NOT_FULL_RATE = (
    "does not hold every tick's inputs: it is not a full-rate log, or its link had no room for"
    " them. Record with --capture to replay the whole tick."
)


def replay_log(
    source: Path, stored: Stored, out: Path, settings: list[str], robot: str | None, use_mag: bool
) -> None:
    """Exits with 1 if the recorded settings do not give the recorded outputs."""
    form = output_form(out, unnamed="csv")
    with new_output(out, source) as out, progress_bar("Replaying") as progress:
        replay = replay_capture(
            stored,
            overrides=dict(map(parse_override, settings)),
            robot=load_robot(robot) if robot else None,
            use_mag=use_mag,
            progress=progress,
        )
        write_table(replay.table, out, form, replay.units)
    for note in replay.notes:
        complain(note)
    say(f"Wrote {len(replay.table)} rows to {out}")
    if (first := replay.difference) is None:
        say(f"The outputs are bit-identical to the recorded ones in all {len(replay.table)} ticks.")
        return
    say(
        f"The outputs first differ from the recorded ones at t = {first.t:g} s (tick {first.tick}):"
        f" {first.name} is {first.replayed} steps, and was {first.recorded}."
    )
    if use_mag and not settings and not robot:
        raise Exit(1)


def replay_table(
    sources: list[Path],
    log: Path | None,
    options: TableOptions,
    out: Path,
    has_settings: bool,
    use_mag: bool,
) -> None:
    """`log` is the only source, if that is a log."""
    form = output_form(out, unnamed="csv")
    if has_settings:
        reason = (
            f"{log} {_NOT_FULL_RATE}" if log else f"{sources[0]} is a table, which has no settings."
        )
        raise InputError(f"--set and --robot need a capture or a full-rate log. {reason}")
    samples = _logged(log, options) if log else read_samples(sources, options, use_mag)
    for note in samples.notes:
        say(note)
    source = next((it for it in sources if out.exists() and out.samefile(it)), None)
    with new_output(out, source) as out, progress_bar("Replaying") as progress:
        attitude = replay_imu(samples.frame, use_mag=use_mag, progress=progress)
        if form == "bag":  # whose Imu messages are made from a log's names
            attitude = attitude.set_index("t").add_prefix("imu.").reset_index()
        write_table(attitude, out, form, {"t": "s"})
    if not log:
        warn_of_disagreement(samples.frame, samples.gyro_unit)
    say(f"Wrote {len(attitude)} rows to {out}")


def _logged(log: Path, options: TableOptions) -> Samples:
    table = read_table(log, options)
    if not (table.find("imu.gx") or table.find("gx")):
        raise InputError(f"{log} {_NOT_FULL_RATE}")
    complain(f"{log} {_NOT_FULL_RATE} Replaying its IMU columns as a table.")
    return Samples(logged_samples(table), None, [])
