"""From a chip's counts to calibrated body vectors, and from the gyro's rate to a small turn."""

from torklet_protocol.viper import const, micropython, ptr32, uint

RATE = const(0)  # [3] the body's angular rate, °/s in Q16; first, so the block passes as a vector
BIAS = const(3)  # [3] the gyro bias learned so far, °/s in Q22
RATE_GAIN = const(6)  # Q15 factor from counts in Q14 to RATE
TURN_GAIN = const(7)  # Q15 factor from RATE to half the angle of one period, radians in Q29 ...
TURN_SHIFT = const(8)  # ... after a further shift to the right, which may be negative
_STARTED = const(9)  # an acceleration has been seen
CALIBRATION = const(10)  # [9][4] each body axis: three weights and an offset, counts in Q14
WORDS = const(46)

# What `to_body` reports. A chip that is asleep or unplugged reads as all zeros.
_HAS_FORCE = const(1)
_HAS_FIELD = const(2)
_UNSTARTED = const(4)

_NEW_FIELD = const(9)  # in `raw`
_MAX_SAMPLES = const(0x7FFF)
_SERIES_LIMIT = const(1 << 27)  # a half angle of 0.25 rad


@micropython.viper
def to_body(row: ptr32, axis: int, raw: ptr32, body: ptr32) -> int:
    """Calibrate and turn the readings into the body frame. Returns the flags above.

    `row` comes in as the block, and `axis` as 0.
    """
    block = ptr32(row)
    flags = 0 if block[_STARTED] else _UNSTARTED
    if raw[3] | raw[4] | raw[5]:
        flags |= _HAS_FORCE
        block[_STARTED] = 1
    axes = 6
    if raw[_NEW_FIELD]:
        raw[_NEW_FIELD] = 0
        if raw[6] | raw[7] | raw[8]:
            flags |= _HAS_FIELD
            axes = 9

    row = ptr32(uint(block) + 4 * CALIBRATION)
    gain = block[RATE_GAIN]
    while axis < axes:
        x = raw[axis]
        y = raw[axis + 1]
        z = raw[axis + 2]
        is_gyro = axis == 0
        next_sensor = axis + 3
        while axis < next_sensor:
            value = row[0] * x + row[1] * y + row[2] * z + row[3]
            if is_gyro:  # integration needs the fraction, and what lies beyond 16 bits
                block[RATE + axis] = (value >> 15) * gain + ((value & 0x7FFF) * gain >> 15)
            body[axis] = (value + 0x2000) >> 14
            if (body[axis] + 32768) >> 16:
                body[axis] = 32767 if value > 0 else -32768
            row = ptr32(uint(row) + 4 * 4)
            axis += 1
    return flags


@micropython.viper
def gyro_turn(block: ptr32, turn: ptr32, samples: int) -> int:
    """The body's turn over `samples` periods, as a quaternion.

    A turn too large for a short series is halved until it is not. Returns how often the caller
    must compose it with itself to undo that.
    """
    gain = block[TURN_GAIN] * (samples if samples < _MAX_SAMPLES else _MAX_SAMPLES)
    shift = block[TURN_SHIFT]
    while gain > 0x7FFF:
        gain = (gain + 1) >> 1
        shift -= 1
    x = block[RATE] - (block[BIAS] >> 6)
    y = block[RATE + 1] - (block[BIAS + 1] >> 6)
    z = block[RATE + 2] - (block[BIAS + 2] >> 6)
    x = (x >> 15) * gain + ((x & 0x7FFF) * gain >> 15)
    y = (y >> 15) * gain + ((y & 0x7FFF) * gain >> 15)
    z = (z >> 15) * gain + ((z & 0x7FFF) * gain >> 15)

    size = (x if x > 0 else -x) + (y if y > 0 else -y) + (z if z > 0 else -z)
    halvings = 0
    while shift < 0 or size >> shift > _SERIES_LIMIT:
        shift += 1
        halvings += 1
    x >>= shift
    y >>= shift
    z >>= shift

    # With h the half angle: cos h = 1 - h²/2 + h⁴/24, and 1 - sin h / h = h²/6 - h⁴/120.
    square_q30 = (x >> 14) * (x >> 14) + (y >> 14) * (y >> 14) + (z >> 14) * (z >> 14)
    fourth_q22 = (square_q30 >> 12) * (square_q30 >> 12) >> 14
    shrink_q20 = ((square_q30 >> 10) * 10923 - fourth_q22 * 137) >> 16
    turn[0] = (1 << 29) - (square_q30 >> 2) + (fourth_q22 * 1365 >> 8)
    turn[1] = x - ((x >> 12) * shrink_q20 >> 8)
    turn[2] = y - ((y >> 12) * shrink_q20 >> 8)
    turn[3] = z - ((z >> 12) * shrink_q20 >> 8)
    return halvings
