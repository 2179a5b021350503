"""Demands to targets: nothing reaches a joint without passing its position and speed limits."""

from torklet_protocol.viper import const, micropython, ptr32, uint

# One record a joint.
LOWER = const(0)
UPPER = const(1)
MAX_SPEED = const(2)
MAX_LAG = const(3)  # how far a wheel's target may run ahead of it; -1 under position control
_REMAINDER = const(4)
RECORD = const(5)
_RECORD_BYTES = const(4 * RECORD)

FARTHEST = const(1 << 28)
_HALF_SPAN = const(1 << 29)
_SPAN_MASK = const(0x3FFFFFFF)


@micropython.viper
def update(
    record: ptr32,
    joint: int,
    power: ptr32,
    homed: ptr32,
    position: ptr32,
    demand_position: ptr32,
    demand_velocity: ptr32,
    target: ptr32,
    target_velocity: ptr32,
    rate_hz: int,
    elapsed_ticks: int,
):
    # After a pause a target catches up at once: one that lagged would pull the joint backwards.
    ticks = elapsed_ticks if elapsed_ticks < rate_hz * 5 >> 4 else rate_hz * 5 >> 4
    max_speed = -1
    max_step = 0
    records = uint(record)
    while joint:
        joint -= 1
        record = ptr32(records + joint * _RECORD_BYTES)
        if power[joint] <= 0:
            target[joint] = position[joint]
            target_velocity[joint] = 0
            continue

        if record[MAX_SPEED] != max_speed:  # joints often share it, and so a division
            max_speed = record[MAX_SPEED]
            max_step = ((max_speed << 4) // rate_hz + 1) * ticks
        speed = demand_velocity[joint]
        if speed > max_speed:
            speed = max_speed
        elif speed < -max_speed:
            speed = -max_speed
        travel = (speed << 4) + record[_REMAINDER]
        step = travel // rate_hz
        record[_REMAINDER] = travel - step * rate_hz

        if record[MAX_LAG] >= 0:
            # A wheel chases a moving target, which waits for it rather than store up turns.
            max_lag = record[MAX_LAG]
            lag = target[joint] + step * ticks - position[joint]
            lag = ((lag + _HALF_SPAN) & _SPAN_MASK) - _HALF_SPAN
            if lag > max_lag:
                lag = max_lag
            elif lag < -max_lag:
                lag = -max_lag
            target[joint] = ((position[joint] + lag + _HALF_SPAN) & _SPAN_MASK) - _HALF_SPAN
            target_velocity[joint] = speed
            continue

        last = target[joint]
        wanted = demand_position[joint]
        if wanted >= record[UPPER] or wanted <= record[LOWER]:
            # One that starts outside its range may stay there or come in, but go no farther out.
            upper = record[UPPER] if homed[joint] else FARTHEST
            lower = record[LOWER] if homed[joint] else -FARTHEST
            if wanted >= last and wanted >= upper:
                wanted = upper if upper > last else last
                if speed > 0:
                    speed = 0
            if wanted <= last and wanted <= lower:
                wanted = lower if lower < last else last
                if speed < 0:
                    speed = 0
        target_velocity[joint] = speed
        demand_position[joint] = wanted + step  # carries on between sparse set-points

        if wanted - last > max_step:
            wanted = last + max_step
        elif last - wanted > max_step:
            wanted = last - max_step
        target[joint] = wanted
