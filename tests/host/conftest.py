import sys
import warnings

import pytest

from torklet.cli import main


@pytest.fixture
def torklet(tmp_path, monkeypatch, capsys):
    """Runs the command line in `tmp_path`, and gives its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["torklet", *map(str, arguments)])
        with warnings.catch_warnings(), pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, "".join(capsys.readouterr())

    return run
