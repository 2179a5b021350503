"""Sums every sample over a cycle of about 40 ms, low-passes the means, and detects rest.

The corrections work from these averages, one stage a sample, so no sample pays for them all.
Times, here and in the stages, are seconds in Q14.
"""

from torklet_protocol.viper import const, micropython, ptr32, uint

from .geometry import length

# Channels, each with its format when low-passed. A sum has 6 fraction bits fewer.
GRAVITY = const(0)  # [3] specific force in the world frame, counts in Q12
ROWS = const(3)  # [2][3] the world's x and y axes in the body frame, Q26
_DRIFT = const(9)  # [2] the learned bias along those axes, °/s in Q26
RATE = const(11)  # [3] angular rate in the body frame, °/s in Q16
_FORCE = const(14)  # [3] specific force in the body frame, counts in Q12
_CHANNELS = const(17)

_SUMS = const(0)
VALUES = const(_SUMS + _CHANNELS)  # the low-pass outputs
SLOPES = const(VALUES + _CHANNELS)  # their rates of change, times the time constant
MATRIX = const(SLOPES + _CHANNELS)  # [3][3] body to world, Q14
PERIOD = const(MATRIX + 9)  # of a sample, seconds in Q24
CYCLE = const(PERIOD + 1)  # sample periods in a cycle
TIME_CONSTANT = const(PERIOD + 2)
FORCE_LIMIT = const(PERIOD + 3)  # how far the force may stray at rest, counts in Q2
_ELAPSED = const(PERIOD + 4)  # sample periods in this cycle
_WORLD_COUNT = const(PERIOD + 5)  # samples in the sums before RATE ...
_BODY_COUNT = const(PERIOD + 6)  # ... and in the others
_STAGE = const(PERIOD + 7)
_INTERVAL = const(PERIOD + 8)  # length of the last cycle
_AGE = const(PERIOD + 9)  # time since the start, until it no longer matters
_MOVED = const(PERIOD + 10)  # a sample of this cycle strayed from the averages
_STILL_TIME = const(PERIOD + 11)
WORDS = const(PERIOD + 12)

STAGES = const(6)

_SECOND = const(1 << 14)
_MAX_AGE = const(60 * _SECOND)
_REST_TIME_CONSTANT = const(_SECOND // 2)
_REST_TIME = const(3 * _SECOND // 2)
_RATE_LIMIT = const(2 << 6)  # how far the rate may stray at rest, °/s in Q6
_MAX_REST_RATE = const(2 << 16)  # a steady rate beyond this is a turn, not a bias
_MIN_TURNING_RATE = const(20 << 16)


@micropython.viper
def gather(block: ptr32, attitude: ptr32, rate: ptr32, body: ptr32, samples: int) -> int:
    """Add one sample. Returns the stage that is due, from 1 to STAGES, or 0 for none."""
    w = (attitude[0] + 0x2000) >> 14  # Q15, so a product shifted by 15 is twice itself in Q14
    x = (attitude[1] + 0x2000) >> 14
    y = (attitude[2] + 0x2000) >> 14
    z = (attitude[3] + 0x2000) >> 14
    block[MATRIX] = xx = 0x4000 - ((y * y + z * z + 0x4000) >> 15)
    block[MATRIX + 1] = xy = (x * y - w * z + 0x4000) >> 15
    block[MATRIX + 2] = xz = (x * z + w * y + 0x4000) >> 15
    block[MATRIX + 3] = yx = (x * y + w * z + 0x4000) >> 15
    block[MATRIX + 4] = yy = 0x4000 - ((x * x + z * z + 0x4000) >> 15)
    block[MATRIX + 5] = yz = (y * z - w * x + 0x4000) >> 15
    block[MATRIX + 6] = zx = (x * z - w * y + 0x4000) >> 15
    block[MATRIX + 7] = zy = (y * z + w * x + 0x4000) >> 15
    block[MATRIX + 8] = zz = 0x4000 - ((x * x + y * y + 0x4000) >> 15)
    block[_SUMS + ROWS] = (xx << 6) + block[_SUMS + ROWS]
    block[_SUMS + ROWS + 1] = (xy << 6) + block[_SUMS + ROWS + 1]
    block[_SUMS + ROWS + 2] = (xz << 6) + block[_SUMS + ROWS + 2]
    block[_SUMS + ROWS + 3] = (yx << 6) + block[_SUMS + ROWS + 3]
    block[_SUMS + ROWS + 4] = (yy << 6) + block[_SUMS + ROWS + 4]
    block[_SUMS + ROWS + 5] = (yz << 6) + block[_SUMS + ROWS + 5]

    x = body[3]
    y = body[4]
    z = body[5]
    block[_SUMS + GRAVITY] = ((xx * x + xy * y + xz * z) >> 8) + block[_SUMS + GRAVITY]
    block[_SUMS + GRAVITY + 1] = ((yx * x + yy * y + yz * z) >> 8) + block[_SUMS + GRAVITY + 1]
    block[_SUMS + GRAVITY + 2] = ((zx * x + zy * y + zz * z) >> 8) + block[_SUMS + GRAVITY + 2]
    block[_SUMS + _FORCE] = (x << 6) + block[_SUMS + _FORCE]
    block[_SUMS + _FORCE + 1] = (y << 6) + block[_SUMS + _FORCE + 1]
    block[_SUMS + _FORCE + 2] = (z << 6) + block[_SUMS + _FORCE + 2]
    block[_SUMS + RATE] = ((rate[0] + 32) >> 6) + block[_SUMS + RATE]
    block[_SUMS + RATE + 1] = ((rate[1] + 32) >> 6) + block[_SUMS + RATE + 1]
    block[_SUMS + RATE + 2] = ((rate[2] + 32) >> 6) + block[_SUMS + RATE + 2]

    if not block[_MOVED]:
        x = (x << 2) - (block[VALUES + _FORCE] >> 10)
        y = (y << 2) - (block[VALUES + _FORCE + 1] >> 10)
        z = (z << 2) - (block[VALUES + _FORCE + 2] >> 10)
        rx = (rate[0] - block[VALUES + RATE]) >> 10
        ry = (rate[1] - block[VALUES + RATE + 1]) >> 10
        rz = (rate[2] - block[VALUES + RATE + 2]) >> 10
        # The first test finds any of the six outside ±2**14, whose squares would overflow.
        wide = (x + 0x4000) | (y + 0x4000) | (z + 0x4000)
        wide |= (rx + 0x4000) | (ry + 0x4000) | (rz + 0x4000)
        if (
            wide >> 15
            or x * x + y * y + z * z >= block[FORCE_LIMIT] * block[FORCE_LIMIT]
            or rx * rx + ry * ry + rz * rz >= _RATE_LIMIT * _RATE_LIMIT
        ):
            block[_MOVED] = 1

    block[_WORLD_COUNT] = block[_WORLD_COUNT] + 1
    block[_BODY_COUNT] = block[_BODY_COUNT] + 1
    block[_ELAPSED] = block[_ELAPSED] + (samples if samples < 0x7FFF else 0x7FFF)
    stage = block[_STAGE]
    if stage == STAGES:
        stage = 0
    # While the first guess is still poor, one cycle follows another without a pause.
    hurry = block[_AGE] < _SECOND and block[_WORLD_COUNT] > 1
    if stage or hurry or block[_ELAPSED] >= block[CYCLE]:
        stage += 1
    block[_STAGE] = stage
    return stage


@micropython.viper
def close_world_sums(block: ptr32, bias: ptr32) -> int:
    """End the cycle, for the channels before RATE. Returns how many samples their sums hold."""
    dt = _SECOND  # a longer stall says no more about gravity than this
    if block[_ELAPSED] <= (1 << 24) // block[PERIOD]:
        dt = (block[_ELAPSED] * block[PERIOD] + 0x200) >> 10
    block[_INTERVAL] = dt
    block[_ELAPSED] = 0
    if block[_AGE] < _MAX_AGE:
        block[_AGE] += dt
    count = block[_WORLD_COUNT]
    block[_WORLD_COUNT] = 0

    for axis in range(2):
        row = _SUMS + ROWS + 3 * axis
        drift = (block[row] // count >> 6) * (bias[0] >> 8)
        drift += (block[row + 1] // count >> 6) * (bias[1] >> 8)
        drift += (block[row + 2] // count >> 6) * (bias[2] >> 8)
        block[_SUMS + _DRIFT + axis] = (drift >> 8) * count
    return count


@micropython.viper
def close_body_sums(block: ptr32) -> int:
    """Judge the cycle for rest. Returns how many samples the sums from RATE on hold."""
    for channel in range(VALUES + RATE, VALUES + RATE + 3):
        if not -_MAX_REST_RATE <= block[channel] <= _MAX_REST_RATE:
            block[_MOVED] = 1
    if block[_MOVED]:
        block[_STILL_TIME] = 0
    elif block[_STILL_TIME] < _REST_TIME:
        block[_STILL_TIME] += block[_INTERVAL]
    block[_MOVED] = 0
    count = block[_BODY_COUNT]
    block[_BODY_COUNT] = 0
    return count


@micropython.viper
def low_pass(block: ptr32, world: bool, count: int):
    """Empty the world's or the body's sums into their filters.

    For one time constant a filter is a plain mean, which settles at once. From then on it is a
    second-order Butterworth: y'' = 2 (x - y - τ y') / τ².
    """
    time_constant = block[TIME_CONSTANT] if world else _REST_TIME_CONSTANT
    young = block[_AGE] <= time_constant
    gain = (block[_INTERVAL] << 15) // (block[_AGE] if young else time_constant)  # Q15
    if gain > 0x4000 and not young:
        gain = 0x4000  # keeps a long cycle stable
    half = count >> 1
    channels_left = RATE if world else _CHANNELS - RATE
    if not world:
        block = ptr32(uint(block) + 4 * RATE)
    while channels_left:
        channels_left -= 1
        step = ((block[_SUMS] + half) // count << 6) - block[VALUES]
        block[_SUMS] = 0
        if not young:
            step -= block[SLOPES]
            step = (step >> 14) * gain + ((step & 0x3FFF) * gain >> 14) + block[SLOPES]
            block[SLOPES] = step
        block[VALUES] = (step >> 15) * gain + ((step & 0x7FFF) * gain >> 15) + block[VALUES]
        block = ptr32(uint(block) + 4)


@micropython.viper
def interval(block: ptr32) -> int:
    """The length of the last cycle."""
    return block[_INTERVAL]


@micropython.viper
def is_settled(block: ptr32) -> bool:
    """Whether the opening mean has given way to the low-pass filter."""
    return block[_AGE] > block[TIME_CONSTANT]


@micropython.viper
def is_resting(block: ptr32) -> bool:
    return block[_STILL_TIME] >= _REST_TIME


@micropython.viper
def is_turning(block: ptr32) -> bool:
    speed = int(length(block[VALUES + RATE], block[VALUES + RATE + 1], block[VALUES + RATE + 2]))
    return speed >= _MIN_TURNING_RATE
