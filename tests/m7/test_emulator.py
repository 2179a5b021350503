"""The emulator's checks can fail, and its counts are right."""

import os

import pytest

from tests.m7 import specimens
from tests.m7.emulator import Emulator
from tests.m7.runtime import Allocation


@pytest.fixture
def emulator():
    emulator = Emulator([specimens])
    with emulator.running():
        yield emulator


def test_a_result_that_would_be_boxed_fails(emulator):
    assert specimens.double(2**29 - 1) == 2**30 - 2
    assert specimens.double(-(2**29)) == -(2**30)
    for value in (2**29, -(2**29) - 1):
        with pytest.raises(Allocation, match="would box"):
            specimens.double(value)


def test_so_does_an_argument_whatever_the_kernel_catches(emulator):
    with pytest.raises(Allocation, match="would box"):
        specimens.hand_on(2**29, print)


def test_so_does_building_an_object(emulator):
    with pytest.raises(Allocation, match="builds an object"):
        specimens.pair(1)


def test_an_overflow_differs_from_cpython():
    assert specimens.square_q16(70_000) == 70_000**2 >> 16
    with Emulator([specimens]).running():
        assert specimens.square_q16(70_000) == (70_000**2 - 2**32) >> 16


def test_exceptions_reach_their_handler_or_the_caller(emulator):
    assert specimens.survives(dict)
    assert not specimens.survives(lambda: os.stat(""))
    with pytest.raises(ZeroDivisionError):
        specimens.survives(lambda: 1 // 0)


def test_a_loop_counts_as_its_disassembly(emulator):
    specimens.count_down(0)
    entry = emulator.executed.total()
    specimens.count_down(1000)
    assert emulator.executed.total() - 2 * entry == 7 * 1000  # movs mov subs mov; mov cmp bne
