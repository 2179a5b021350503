"""A board's file system: the files as they were written, and the prepared copy that runs."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from torklet_sim.guest.wire import STORED_FOLDER
from torklet_sim.loader import prepare, stage, write_files

_MODULES = (".py", ".mpy")


class Storage:
    """The guest opens files in `stored`, and imports them from `running`."""

    def __init__(self, folder: Path, files: Mapping[str, bytes], *, viper: bool) -> None:
        self.stored, self.running = folder / STORED_FOLDER, folder / "flash"
        self._viper = viper
        self._staged: dict[str, bytes] = {}
        self.stored.mkdir()
        self.running.mkdir()
        write_files(files, self.stored)
        self.restage()

    def files(self) -> dict[str, bytes]:
        paths = filter(Path.is_file, self.stored.rglob("*"))
        return {path.relative_to(self.stored).as_posix(): path.read_bytes() for path in paths}

    def restage(self) -> None:
        """Bring the copy that runs up to date."""
        files = {name: data for name, data in self.files().items() if name.endswith(_MODULES)}
        for name in self._staged.keys() - files.keys():
            (self.running / name).unlink()
        for folder in list(filter(Path.is_dir, self.running.rglob("*"))):
            if not (self.stored / folder.relative_to(self.running)).is_dir():
                shutil.rmtree(folder, ignore_errors=True)  # an empty one would still be a package
        changed = dict(files.items() - self._staged.items())
        stage(changed, self.running, viper=self._viper, meter=True)
        self._staged = files

    def prepare_typed(self, source_hex: str) -> str:
        """The same treatment for code that is sent to the REPL."""
        return prepare(bytes.fromhex(source_hex), self._viper, True, False).hex()
