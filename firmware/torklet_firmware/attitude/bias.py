"""A Kalman filter that learns the gyro's bias, one scalar measurement a cycle.

At rest the gyro reads its own bias. In motion the tilt corrections undo the level part of what is
left of it. The bias itself lies with the sensors, in °/s in Q22.
"""

from torklet_protocol.viper import const, micropython, ptr32

COVARIANCE = const(0)  # [3][3] (°/s)² in Q24
_ROW = const(9)  # [3] the direction measured, in the body frame, Q14
_ERROR = const(12)  # what was measured less what was expected, °/s in Q14
_NOISE = const(13)  # its variance, (°/s)² in Q16
_SPREAD = const(14)  # [3] covariance times row, Q16
_ROUND = const(17)  # counts measurements, so that the axes take turns
WORDS = const(18)

MAX_VARIANCE = const(1 << 22)  # (0.5 °/s)², which is also where it starts

_MAX_BIAS = const(2 << 22)
_MAX_ERROR = const(2 << 14)
_MAX_HALF_TURN = const(1 << 24)  # well beyond _MAX_ERROR in the longest cycle
_WANDER = const(1678)  # variance gained in a second: (0.1 °/s)² in 100 s
# Noise densities, (°/s)²·s in Q30, at which the estimate settles to ±0.03 and ±0.1 °/s.
_REST_NOISE = const(8697308)
_MOTION_NOISE = const((1 << 30) - 1)


@micropython.viper
def measure_at_rest(block: ptr32, bias: ptr32, rate: ptr32, dt: int):
    """Measure one body axis from the low-passed rate."""
    axis = block[_ROUND] % 3
    block[_ROW] = 0
    block[_ROW + 1] = 0
    block[_ROW + 2] = 0
    block[_ROW + axis] = 0x4000
    block[_ERROR] = ((rate[axis] << 6) - bias[axis] + 0x80) >> 8
    block[_NOISE] = _REST_NOISE // (3 * dt)


@micropython.viper
def measure_in_motion(block: ptr32, bias: ptr32, rows: ptr32, turn: ptr32, dt: int):
    """Measure along the world's x or y axis from the last tilt correction, `turn`.

    The correction lags by the gravity filter, so `rows` holds the two axes, and then the bias
    that was in use along each, as they come out of the same filter.
    """
    axis = block[_ROUND] & 1
    half_turn = turn[1 + axis]
    if half_turn > _MAX_HALF_TURN:
        half_turn = _MAX_HALF_TURN
    elif half_turn < -_MAX_HALF_TURN:
        half_turn = -_MAX_HALF_TURN
    error = (rows[6 + axis] >> 12) - (half_turn >> 2) * 229 // dt  # 229 / 4 degrees a radian
    expected = 0
    for column in range(3):
        block[_ROW + column] = rows[3 * axis + column] >> 12
        expected += block[_ROW + column] * (bias[column] >> 8)
    block[_ERROR] = error - (expected >> 14)
    block[_NOISE] = _MOTION_NOISE // (2 * dt)


@micropython.viper
def learn(block: ptr32, bias: ptr32, dt: int):
    """Fold the last measurement into the bias and its covariance."""
    error = block[_ERROR]
    if error > _MAX_ERROR:
        error = _MAX_ERROR
    elif error < -_MAX_ERROR:
        error = -_MAX_ERROR
    block[_ROUND] = block[_ROUND] + 1 if block[_ROUND] < 5 else 0

    x = block[_ROW]
    y = block[_ROW + 1]
    z = block[_ROW + 2]
    for i in range(3):
        line = COVARIANCE + 3 * i
        if block[line + i] < MAX_VARIANCE:
            block[line + i] += _WANDER * dt >> 14
        spread = (block[line] >> 8) * x + (block[line + 1] >> 8) * y + (block[line + 2] >> 8) * z
        block[_SPREAD + i] = (spread + 0x2000) >> 14
    variance = (block[_SPREAD] * x + block[_SPREAD + 1] * y + block[_SPREAD + 2] * z) >> 14
    variance = ((variance + block[_NOISE]) >> 8) + 1  # Q8, rounded up to keep the covariance sound
    half = variance >> 1

    for i in range(3):
        spread = block[_SPREAD + i]
        value = bias[i] + (spread * error + half) // variance
        if value > _MAX_BIAS:
            value = _MAX_BIAS
        elif value < -_MAX_BIAS:
            value = -_MAX_BIAS
        bias[i] = value
        line = COVARIANCE + 3 * i
        block[line] -= (spread * block[_SPREAD] + half) // variance
        block[line + 1] -= (spread * block[_SPREAD + 1] + half) // variance
        block[line + 2] -= (spread * block[_SPREAD + 2] + half) // variance
