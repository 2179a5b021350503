"""The command that says whether a robot will work."""

from typing import Annotated

from typer import Option

from torklet.cli import options
from torklet.cli.terminal import complain, say, say_pairs
from torklet.errors import TorkletError


def check(
    robot: options.Robot,
    port: Annotated[
        str | None, Option(metavar="P", help="Also probe the devices of this flashed board.")
    ] = None,
    settings: options.Settings = None,
) -> None:
    """Check a robot's settings, pins and budgets; with a port, its devices and timing too."""
    from torklet.bundle.build import build_bundle
    from torklet.flashing.probe import probe
    from torklet.motion.cue import find_cue
    from torklet.runs.trial import add_controller
    from torklet.runs.virtual import check_model

    loaded = options.load(robot, settings)
    bundle = build_bundle(loaded)
    for name in loaded.trajectory_files():
        find_cue(name, bundle.description, loaded)  # those that are streamed must fit the link
    has_model = check_model(loaded)

    say(f"{loaded.name}: {loaded.chip.title} at {loaded.settings.rate_hz} Hz. Estimates:")
    if loaded.controller:
        add_controller(bundle, loaded, has_model)
    say_pairs(bundle.budget.lines)
    for doubt in bundle.budget.doubts:
        complain(doubt)
    if not has_model:
        say("There is no model.xml or model.py, so it cannot be simulated.")
    if port is not None:
        found = probe(loaded, bundle, port)
        say("\nMeasured on the board:")
        say_pairs(found.lines)
        if found.problems:
            raise TorkletError("\n".join(found.problems))
    say("No other problem found." if bundle.budget.doubts else "No problem found.")
