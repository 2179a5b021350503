"""The checks on where the robot is. The supervisor decides what follows."""

from torklet_protocol.viper import const, micropython, ptr32

# One record a joint.
LOWER = const(0)
UPPER = const(1)
MARGIN = const(2)  # negative for a joint with no range
_ALLOWED = const(3)  # how far outside its range the joint may be
RECORD = const(4)

_ANYWHERE = const(0x3FFFFFFF)


@micropython.viper
def joint_past_limit(records: ptr32, position: ptr32, homed: ptr32, joints: int, armed: int) -> int:
    """A joint that has left its range by more than the margin, or -1.

    One that is armed outside its range is excused for as long as it goes no farther out.
    """
    culprit = -1
    for joint in range(joints):
        at = joint * RECORD
        margin = records[at + MARGIN]
        if margin < 0:
            continue
        outside = position[joint] - records[at + UPPER]
        if outside < 0:
            outside = records[at + LOWER] - position[joint]
            if outside < 0:
                outside = 0
        allowed = records[at + _ALLOWED]
        if not homed[joint]:
            records[at + _ALLOWED] = _ANYWHERE
        elif outside + margin < allowed or not armed:
            records[at + _ALLOWED] = outside + margin
        elif outside > allowed:
            culprit = joint
    return culprit


@micropython.viper
def tilt(quaternion: ptr32) -> int:
    """sin²(half the angle between the body's z axis and the vertical), in Q28."""
    x = quaternion[1] >> 15
    y = quaternion[2] >> 15
    return x * x + y * y
