"""An exception in a tick is caught even when nothing can be allocated."""

import pytest

from tests.support.bundles import bundle_of, document, motor, run_script
from torklet_sim.interpreter import find_interpreter


def test_both_guards_catch_with_the_heap_locked():
    interpreter = find_interpreter()
    if not interpreter.is_micropython:
        pytest.skip("only MicroPython can lock its heap")
    bundle = bundle_of(document([motor(0)]))
    assert run_script(interpreter, bundle, "tests.firmware.full_heap_guest") == 6
