"""The checks on where the robot is. The supervisor decides what follows."""

from torklet_protocol.viper import const, micropython, ptr32, uint

# One record a joint.
LOWER = const(0)
UPPER = const(1)
MARGIN = const(2)  # negative for a joint with no range
_ALLOWED = const(3)  # how far outside its range the joint may be
RECORD = const(4)
_RECORD_BYTES = const(4 * RECORD)

_ANYWHERE = const(0x3FFFFFFF)


@micropython.viper
def joint_past_limit(record: ptr32, joint: int, position: ptr32, homed: ptr32, armed: int) -> int:
    """A joint that has left its range by more than the margin, or -1.

    One that is armed outside its range is excused for as long as it goes no farther out.
    """
    culprit = -1
    records = uint(record)
    while joint:
        joint -= 1
        record = ptr32(records + joint * _RECORD_BYTES)
        if not homed[joint]:
            record[_ALLOWED] = _ANYWHERE
            continue
        at = position[joint]
        if record[LOWER] <= at <= record[UPPER] or record[MARGIN] < 0:
            record[_ALLOWED] = record[MARGIN]
            continue
        outside = at - record[UPPER] if at > record[UPPER] else record[LOWER] - at
        if outside + record[MARGIN] < record[_ALLOWED] or not armed:
            record[_ALLOWED] = outside + record[MARGIN]
        elif outside > record[_ALLOWED] and culprit < 0:
            culprit = joint
    return culprit


@micropython.viper
def tilt(quaternion: ptr32) -> int:
    """sin²(half the angle between the body's z axis and the vertical), in Q28."""
    x = quaternion[1] >> 15
    y = quaternion[2] >> 15
    return x * x + y * y
