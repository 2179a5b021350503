import contextlib

import pytest

from tests.m7.emulator import firmware_emulator
from tests.support.bundles import run_script
from torklet_sim.interpreter import find_interpreter
from torklet_sim.loader import write_files


@pytest.fixture
def emulator():
    emulator = firmware_emulator()
    emulator.executed.clear()
    return emulator


@pytest.fixture
def agreed_result(emulator, tmp_path):
    """Runs a guest module's `main` beside a bundle, on all three, and checks that they agree."""

    def run(bundle, guest, files=None, **arguments):
        files = (files or {}) | {f"lib/{guest.__package__.replace('.', '/')}/__init__.py": b""}
        write_files(bundle.files | files, tmp_path)
        with contextlib.chdir(tmp_path):
            on_cpython = guest.main(**arguments)
            with emulator.running():
                assert guest.main(**arguments) == on_cpython
        interpreter = find_interpreter()
        if not interpreter.has_viper:
            pytest.skip(f"the M7 agrees, but the PC has only {interpreter.description}")
        assert run_script(interpreter, bundle, guest.__name__, files, **arguments) == on_cpython
        return on_cpython

    return run
