"""Turns the heading towards magnetic north, unless the field is disturbed.

A field is known by its strength, counts in Q12, and its dip. One that differs from the trusted
field is ignored, until it has held steady through enough turning to be the Earth's.
"""

from torklet_protocol.viper import const, micropython, ptr32

from .geometry import atan2, length

PERIOD = const(0)  # of the compass; 0 without one
WAITED = const(1)  # time since the last correction
REJECTED_TIME = const(2)
_SUM = const(3)  # [3] the field in the world frame before any heading, counts in Q6
_COUNT = const(6)
_DT = const(7)  # the time that the last measurement stands for; 0 if there was none
_BEARING = const(8)  # the heading that it asks for
_FIELD = const(9)  # [2] strength and dip now, ...
_TRUSTED = const(11)  # [2] ... of the trusted field, zero before there is one, ...
_CANDIDATE = const(13)  # [2] ... and of the field that may replace it
_CANDIDATE_TIME = const(15)
_CALM_TIME = const(16)  # how long the field has matched the trusted one
_AGE = const(17)
_HEADING = const(18)
WORDS = const(19)

_SECOND = const(1 << 14)
MAX_REJECTED_TIME = const(60 * _SECOND)  # after this a doubtful north beats a drifting one
_HEADING_TIME_CONSTANT_S = const(9)
_FIELD_TIME_CONSTANT = const(_SECOND // 20)
_TRACKING_TIME_CONSTANT = const(20 * _SECOND)
_MIN_CALM_TIME = const(_SECOND // 2)
_FIRST_FIELD_TIME = const(5 * _SECOND)
_NEW_FIELD_TIME = const(20 * _SECOND)
_PI = const(843314857)
_DIP_TOLERANCE = const(_PI // 18)


@micropython.viper
def collect(block: ptr32, matrix: ptr32, body: ptr32):
    """Add one reading."""
    x = body[6]
    y = body[7]
    z = body[8]
    block[_SUM] = ((matrix[0] * x + matrix[1] * y + matrix[2] * z) >> 8) + block[_SUM]
    block[_SUM + 1] = ((matrix[3] * x + matrix[4] * y + matrix[5] * z) >> 8) + block[_SUM + 1]
    block[_SUM + 2] = ((matrix[6] * x + matrix[7] * y + matrix[8] * z) >> 8) + block[_SUM + 2]
    block[_COUNT] = block[_COUNT] + 1


@micropython.viper
def measure(block: ptr32, elapsed: int):
    """Take bearing, strength and dip from the readings collected, if there are any."""
    dt = block[WAITED] + elapsed
    if dt > _SECOND:
        dt = _SECOND
    block[WAITED] = dt
    count = block[_COUNT]
    if count == 0:
        block[_DT] = 0
        return
    if dt > 2 * count * block[PERIOD]:  # one reading cannot speak for a long silence
        dt = 2 * count * block[PERIOD]
    east = block[_SUM] // count << 6
    north = block[_SUM + 1] // count << 6
    up = block[_SUM + 2] // count << 6
    block[_SUM] = 0
    block[_SUM + 1] = 0
    block[_SUM + 2] = 0
    block[_COUNT] = 0
    block[WAITED] = 0
    block[_DT] = dt

    level = int(length(east, north, 0))
    strength = int(length(level, up, 0))
    dip = int(atan2(-up, level))
    block[_BEARING] = int(atan2(east, north))
    gain_q8 = (dt << 8) // (dt + _FIELD_TIME_CONSTANT) if block[_AGE] else 0x100
    block[_FIELD] += ((strength - block[_FIELD]) >> 8) * gain_q8
    block[_FIELD + 1] += ((dip - block[_FIELD + 1]) >> 8) * gain_q8


@micropython.viper
def judge(block: ptr32, turning: bool):
    """Compare the field with the trusted one and with the candidate, and follow their drift."""
    dt = block[_DT]
    if dt == 0:
        return
    steps = _TRACKING_TIME_CONSTANT // dt
    for known in range(_TRUSTED, _CANDIDATE + 1, 2):
        stronger = block[_FIELD] - block[known]
        steeper = block[_FIELD + 1] - block[known + 1]
        tolerance = block[known] // 10
        if -tolerance < stronger < tolerance and -_DIP_TOLERANCE < steeper < _DIP_TOLERANCE:
            if known == _TRUSTED and block[_CALM_TIME] < _MIN_CALM_TIME:
                block[_CALM_TIME] += dt
                continue
            block[known] += stronger // steps
            block[known + 1] += steeper // steps
            # Only turning tells the Earth's field from that of a magnet fixed to the robot.
            if known == _CANDIDATE and turning and block[_CANDIDATE_TIME] < _NEW_FIELD_TIME:
                block[_CANDIDATE_TIME] += dt
        elif known == _TRUSTED:
            block[_CALM_TIME] = 0
        else:
            block[_CANDIDATE] = block[_FIELD]
            block[_CANDIDATE + 1] = block[_FIELD + 1]
            block[_CANDIDATE_TIME] = 0

    needed = _NEW_FIELD_TIME if block[_TRUSTED] else _FIRST_FIELD_TIME
    if block[_CALM_TIME] < _MIN_CALM_TIME and block[_CANDIDATE_TIME] >= needed:
        block[_TRUSTED] = block[_CANDIDATE]
        block[_TRUSTED + 1] = block[_CANDIDATE + 1]
        block[_CALM_TIME] = _MIN_CALM_TIME


@micropython.viper
def steer(block: ptr32) -> int:
    """Move the heading towards the bearing, as far as the field deserves. Returns the heading."""
    dt = block[_DT]
    if dt == 0:
        return block[_HEADING]
    error = block[_BEARING] - block[_HEADING]
    if error > _PI:
        error = error - _PI - _PI
    elif error < -_PI:
        error = error + _PI + _PI
    pull = (error >> 14) * dt

    step = 0
    if block[_CALM_TIME] >= _MIN_CALM_TIME:
        step = pull // _HEADING_TIME_CONSTANT_S
        block[REJECTED_TIME] = block[REJECTED_TIME] - 2 * dt if block[REJECTED_TIME] > 2 * dt else 0
    elif block[REJECTED_TIME] < MAX_REJECTED_TIME:
        block[REJECTED_TIME] += dt
    else:
        step = pull // (2 * _HEADING_TIME_CONSTANT_S)
    if block[_AGE] < _HEADING_TIME_CONSTANT_S * _SECOND:  # a plain mean at first
        block[_AGE] += dt
        step = (pull + (block[_AGE] >> 1)) // block[_AGE] << 14

    heading = block[_HEADING] + step
    if heading > _PI:
        heading = heading - _PI - _PI
    elif heading < -_PI:
        heading = heading + _PI + _PI
    block[_HEADING] = heading
    return heading
