"""The scores so far, kept beside a study's CSV so that it can resume.

It is JSON Lines: a heading with the format and the trial, then a line for each design as it ends.
"""

import hashlib
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from torklet.errors import InputError, TorkletError
from torklet.outputs import make_way
from torklet.studies.grid import Design
from torklet.studies.metrics import Score

FORMAT = 1
SUFFIX = ".scores"


class _Heading(msgspec.Struct):
    torklet_sweep: int
    trial: dict[str, Any] = {}


class _Entry(msgspec.Struct):
    design: Design
    score: Score
    trial: str  # a digest, since two studies may be started with one output


class Journal:
    """Without a path, it only remembers. Nothing is written before `begin`."""

    def __init__(self, path: Path | None, trial: dict[str, Any]) -> None:
        self._path = path
        self._trial = trial
        self._stamp = hashlib.sha256(msgspec.json.encode(trial, order="sorted")).hexdigest()[:16]
        self._scores: dict[bytes, Score] = {}
        self._resumes = path is not None and self._read(path)

    def scores(self) -> list[Score]:
        return list(self._scores.values())

    def find(self, design: Design) -> Score | None:
        return self._scores.get(_identity(design))

    def begin(self) -> None:
        if self._path is None or self._resumes:
            return
        if moved := make_way(self._path):
            warnings.warn(
                f"Starting afresh: {self._path} is of another robot, other files, other settings"
                f" or another version of Torklet. Kept it as {moved}.",
                stacklevel=1,
            )
        self._append(msgspec.json.encode(_Heading(FORMAT, self._trial)))

    def add(self, design: Design, score: Score) -> None:
        self._scores[_identity(design)] = score
        # The newline leads, so that a line that a kill cut short spoils no other.
        self._append(b"\n" + msgspec.json.encode(_Entry(design, score, self._stamp)))

    def _append(self, data: bytes) -> None:
        if self._path is None:
            return
        try:
            with self._path.open("ab") as file:
                file.write(data)
        except OSError as error:
            raise TorkletError(
                f"Cannot write {self._path}: {error.strerror}. Mend that, and run again to resume."
            ) from None

    def _read(self, path: Path) -> bool:
        try:
            first, *lines = path.read_bytes().splitlines() if path.is_file() else [b""]
            heading = msgspec.json.decode(first, type=_Heading)
        except (OSError, ValueError, msgspec.DecodeError):
            return False
        if heading.torklet_sweep > FORMAT:
            raise InputError(
                f"{path} has sweep format {heading.torklet_sweep}, and this Torklet reads up to"
                f" {FORMAT}. Upgrade Torklet, or write to another file."
            )
        if heading.trial != self._trial:
            return False
        for line in lines:
            with suppress(ValueError, msgspec.DecodeError):
                entry = msgspec.json.decode(line, type=_Entry)
                # One that never got as far as metrics may have met a full disk: it is tried again.
                if entry.trial == self._stamp and entry.score.metrics:
                    self._scores[_identity(entry.design)] = entry.score
        return True


def _identity(design: Design) -> bytes:
    return msgspec.json.encode(design, order="sorted")
