"""Sensor counts to position and filtered velocity.

Positions advance by the change in the count, so a sensor may wrap any number of times, and homing
is no more than writing a position.
"""

from torklet_protocol.viper import const, micropython, ptr32, uint

# One record a joint.
LAST_COUNT = const(0)
COUNT_MASK = const(1)  # the count wraps here
MAX_CHANGE = const(2)  # in counts; keeps the products below in range
SCALE_WHOLE = const(3)  # position per count…
SCALE_FRACTION = const(4)  # …and its Q15 fraction
SMOOTHING = const(5)  # Q15 share of a new velocity sample
AGE_TICKS = const(6)  # negative until the first reading
MISSED_TICKS = const(7)  # as the age, but a pause of the loop's own counts as one
MAX_MISSED_TICKS = const(8)
ARRIVES_LATE = const(9)  # readings are collected a turn after they were taken
_SETTLING = const(10)  # readings since a pause, counting down
_REMAINDER = const(11)
OVERDUE_TICKS = const(12)  # missing this many, it has skipped a reading
RECORD = const(13)
_RECORD_BYTES = const(4 * RECORD)

_LONGEST_AGE_TICKS = const(1 << 28)

_HALF_SPAN = const(1 << 29)
_SPAN_MASK = const(0x3FFFFFFF)


@micropython.viper
def update(
    record: ptr32,
    joint: int,
    count: ptr32,
    fresh: ptr32,
    position: ptr32,
    velocity: ptr32,
    rate_hz: int,
    elapsed_ticks: int,
) -> int:
    """Take in fresh readings. Return a joint whose reading is too old, or -1."""
    stale = -1
    max_step = _SPAN_MASK // rate_hz
    records = uint(record)
    while joint:
        joint -= 1
        record = ptr32(records + joint * _RECORD_BYTES)
        age = record[AGE_TICKS]
        if record[ARRIVES_LATE] and elapsed_ticks > 2 and not record[_SETTLING]:
            record[_SETTLING] = 4
        if not fresh[joint]:
            if age < 0 or record[MISSED_TICKS] >= record[MAX_MISSED_TICKS]:
                stale = joint if stale < 0 else stale
            else:
                record[MISSED_TICKS] += 1
            if age >= 0 and age < _LONGEST_AGE_TICKS:
                record[AGE_TICKS] = age + elapsed_ticks
            continue
        fresh[joint] = 0
        record[AGE_TICKS] = 0
        record[MISSED_TICKS] = 0

        mask = record[COUNT_MASK]
        reading = count[joint]
        change = (reading - record[LAST_COUNT]) & mask
        record[LAST_COUNT] = reading
        if change > mask >> 1:
            change -= mask + 1
        limit = record[MAX_CHANGE]
        if change > limit:
            change = limit
        elif change < -limit:
            change = -limit
        fraction = record[SCALE_FRACTION]
        low = (change & 0x7FFF) * fraction + record[_REMAINDER]
        record[_REMAINDER] = low & 0x7FFF
        step = change * record[SCALE_WHOLE] + (change >> 15) * fraction + (low >> 15)
        position[joint] = ((position[joint] + step + _HALF_SPAN) & _SPAN_MASK) - _HALF_SPAN

        if age < 0:
            continue  # the first reading is a place, not a movement
        if record[_SETTLING]:
            # The first two after a pause came at other intervals than they were taken, and would
            # kick the derivative. The last two keep a run of pauses from freezing the velocity.
            record[_SETTLING] -= 1
            if record[_SETTLING] >= 2:
                continue
        age += elapsed_ticks
        if age > 1:
            step = (step + (age >> 1)) // age
        if step > max_step:
            step = max_step
        elif step < -max_step:
            step = -max_step
        gap = (step * rate_hz >> 4) - velocity[joint]
        share = record[SMOOTHING]
        velocity[joint] += (gap >> 15) * share + (((gap & 0x7FFF) * share + 0x4000) >> 15)
    return stale
