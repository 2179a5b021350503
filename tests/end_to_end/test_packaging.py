import subprocess
import sys
import venv
from pathlib import Path

import pytest

import torklet

CHECKOUT = Path(__file__).resolve().parents[2]


def build_wheel(folder):
    command = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, CHECKOUT]
    subprocess.run(command, check=True)
    return next(folder.glob("*.whl"))


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_fresh_install_runs_the_foldbot(tmp_path, source):
    if source == "git" and not (CHECKOUT / ".git").exists():
        pytest.skip("this is no git checkout")
    package = build_wheel(tmp_path) if source == "wheel" else f"git+{CHECKOUT.as_uri()}"
    venv.create(tmp_path / "venv")
    scripts = tmp_path / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "venv"]
    subprocess.run([*pip, "install", "-q", "--no-compile", package], check=True)
    subprocess.run([scripts / "torklet", "sim", "foldbot"], cwd=tmp_path, check=True)
    assert torklet.read_log(tmp_path / "foldbot.mcap").table.t.iloc[-1] > 4.9
    assert (tmp_path / "foldbot.png").is_file()
