"""The words in which the loop reports on itself. The counts wrap at 2**16."""

from torklet_protocol.viper import const

TICK = const(0)  # periods since boot, missed ones included; wraps at 2**30
TICK_CLOCK_US = const(1)  # the clock when this tick was due
WORST_TICK_US = const(2)  # from due to done, since the last telemetry frame
OVERRUNS = const(3)  # ticks that ended after the next was due
DROPPED_FRAMES = const(4)  # telemetry that the link had no room for
BAD_FRAMES = const(5)  # damaged frames from the host
BUS_ERRORS = const(6)
WORDS = const(7)


def count(stats: memoryview, word: int) -> None:
    stats[word] = (stats[word] + 1) & 0xFFFF
