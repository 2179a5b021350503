"""The worst tick's instructions repeat exactly, and do not grow."""

import pytest

from tests.benchmarks import m7

# What the kernels come to, within 1 %: executed, and charged for calls into the runtime.
CEILINGS = {3: (16_000, 12_050), 12: (29_550, 12_150)}
JOINTS = [3, pytest.param(12, marks=pytest.mark.slow)]


@pytest.mark.parametrize("joints", JOINTS)
def test_the_worst_tick_is_as_last_tuned(joints):
    for count, ceiling in zip(m7.worst_tick(joints), CEILINGS[joints], strict=True):
        assert 0.95 * ceiling < count <= ceiling


@pytest.mark.xfail(strict=True, reason="viper's code is too long for it; see docs/performance.md")
@pytest.mark.parametrize("joints", JOINTS)
def test_the_worst_tick_meets_its_target(joints):
    assert m7.worst_tick_instructions(joints) <= m7.MOST_INSTRUCTIONS[joints]


@pytest.mark.slow
def test_counts_repeat_exactly():
    first = m7.tick_counts(3, stretch_ticks=10)
    assert m7.tick_counts(3, stretch_ticks=10) == first
    assert len({executed.total() for executed, _ in first}) > 10
