"""Finds the turns that bring measured gravity upright."""

from torklet_protocol.viper import const, micropython, ptr32

from .geometry import atan2, length

_MIN_GRAVITY = const(16 << 12)  # 16 counts: anything shorter points nowhere
_SMALL_TURN = const(1 << 24)  # a half angle of 1/32 rad


@micropython.viper
def roll_of(body: ptr32) -> int:
    """The roll at which the accelerometer's reading points up."""
    return int(atan2(body[4], body[5]))


@micropython.viper
def pitch_of(body: ptr32) -> int:
    """The pitch at which the accelerometer's reading points up."""
    return int(atan2(-body[3] << 12, length(0, body[4] << 12, body[5] << 12)))


@micropython.viper
def level(gravity: ptr32, slope: ptr32, turn: ptr32):
    """Set `turn` to the shortest turn that brings `gravity` upright, and apply it to the filter.

    Turning the filter's state along with the attitude amounts to filtering in a frame that
    only the gyro moves, and saves a quaternion product on every sample.
    """
    norm = int(length(gravity[0], gravity[1], gravity[2]))
    turn[0] = 1 << 29
    turn[1] = 0
    turn[2] = 0
    turn[3] = 0
    if norm < _MIN_GRAVITY:
        return
    if norm + gravity[2] <= norm >> 12:  # upside down: any level axis will do
        turn[0] = 0
        turn[1] = 1 << 29
    else:
        turn[0] = norm + gravity[2]
        turn[1] = gravity[1]
        turn[2] = -gravity[0]
        size = int(length(turn[0], turn[1], turn[2]))
        scale = (size >> 15) + 1
        inverse = (1 << 29) // (size // scale)
        for index in range(3):
            part = turn[index]
            turn[index] = part // scale * inverse + part % scale * inverse // scale
    gravity[0] = 0
    gravity[1] = 0
    gravity[2] = norm

    if not (-_SMALL_TURN < turn[1] < _SMALL_TURN and -_SMALL_TURN < turn[2] < _SMALL_TURN):
        slope[0] = 0  # a small turn hardly changes the trend; after a leap it means nothing
        slope[1] = 0
        slope[2] = 0
