"""A robot folder as data, which can travel to a worker and does not change during a study."""

import os
from collections.abc import Iterator
from pathlib import Path

from torklet.errors import InputError
from torklet.studies.journal import SUFFIX as JOURNAL_SUFFIX

_LARGEST_BYTES = 200_000_000
_CLUTTER = ("__pycache__", "torklet-failures")
_OUTPUT_SUFFIXES = (".csv", ".png", ".mcap", JOURNAL_SUFFIX)
_NEVER_READ = (".mp4", ".gif", ".md")
_STUDY = "study.py"  # it runs the sweep, and a change to its plots should not cost the scores


def read_folder(folder: Path) -> dict[str, bytes]:
    try:
        paths = sorted(_inputs(folder))
        if sum(path.stat().st_size for path in paths) > _LARGEST_BYTES:
            raise InputError(
                f"{folder} holds over {_LARGEST_BYTES // 10**6} MB, and each design gets a copy."
                " Move out what the robot does not need."
            )
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None


def write_folder(files: dict[str, bytes], folder: Path) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def _inputs(folder: Path) -> Iterator[Path]:
    """Without what runs and studies leave there, or a study's own results would outdate it."""
    for place, folders, names in os.walk(folder, followlinks=True):
        here = Path(place)
        folders[:] = [name for name in folders if not _is_clutter(here / name)]
        marks = () if here.name == "trajectories" else (".mcap", JOURNAL_SUFFIX)
        outputs = {name.partition(".")[0] for name in names if name.endswith(marks)}
        for name in names:
            is_output = name.partition(".")[0] in outputs and name.endswith(_OUTPUT_SUFFIXES)
            is_needless = is_output or name.startswith((".", "~")) or name.endswith(_NEVER_READ)
            if not is_needless and name != _STUDY and (here / name).is_file():
                yield here / name


def _is_clutter(folder: Path) -> bool:
    return folder.name[0] == "." or folder.name in _CLUTTER or (folder / "pyvenv.cfg").exists()
