"""Quaternions, angles and lengths in 32-bit integers.

A quaternion is w, x, y, z in Q29, which means that 1.0 is 2**29. An angle is radians in Q28.
"""

from torklet_protocol.viper import const, micropython, ptr32

_ONE = const(1 << 29)
_PI = const(843314857)


@micropython.viper
def compose(out: ptr32, a: ptr32, b: ptr32):
    """out = a ⊗ b, drawn back to unit length. `out` may be either factor."""
    # Each factor splits into a Q14 head and a signed tail, so that their products fit 32 bits.
    aw = (a[0] + 0x4000) >> 15
    ax = (a[1] + 0x4000) >> 15
    ay = (a[2] + 0x4000) >> 15
    az = (a[3] + 0x4000) >> 15
    bw = (b[0] + 0x4000) >> 15
    bx = (b[1] + 0x4000) >> 15
    by = (b[2] + 0x4000) >> 15
    bz = (b[3] + 0x4000) >> 15

    # The tails of a by the heads of b, and half of the last place for rounding.
    tw = a[0] - (aw << 15)
    tx = a[1] - (ax << 15)
    ty = a[2] - (ay << 15)
    tz = a[3] - (az << 15)
    w = tw * bw - tx * bx - ty * by - tz * bz + 0x2000
    x = tw * bx + tx * bw + ty * bz - tz * by + 0x2000
    y = tw * by - tx * bz + ty * bw + tz * bx + 0x2000
    z = tw * bz + tx * by - ty * bx + tz * bw + 0x2000

    # The heads of a by the tails of b.
    tw = b[0] - (bw << 15)
    tx = b[1] - (bx << 15)
    ty = b[2] - (by << 15)
    tz = b[3] - (bz << 15)
    w = (w + aw * tw - ax * tx - ay * ty - az * tz) >> 14
    x = (x + aw * tx + ax * tw + ay * tz - az * ty) >> 14
    y = (y + aw * ty - ax * tz + ay * tw + az * tx) >> 14
    z = (z + aw * tz + ax * ty - ay * tx + az * tw) >> 14

    w += (aw * bw - ax * bx - ay * by - az * bz) << 1
    x += (aw * bx + ax * bw + ay * bz - az * by) << 1
    y += (aw * by - ax * bz + ay * bw + az * bx) << 1
    z += (aw * bz + ax * by - ay * bx + az * bw) << 1

    # One Newton step: scale by 1 + (1 - length²) / 2.
    aw = w >> 15
    ax = x >> 15
    ay = y >> 15
    az = z >> 15
    tails = aw * (w & 0x7FFF) + ax * (x & 0x7FFF) + ay * (y & 0x7FFF) + az * (z & 0x7FFF)
    length_squared = ((aw * aw + ax * ax + ay * ay + az * az) << 1) + (tails >> 13)
    growth_q21 = (_ONE - length_squared + 0x100) >> 9
    out[0] = w + (aw * growth_q21 >> 6)
    out[1] = x + (ax * growth_q21 >> 6)
    out[2] = y + (ay * growth_q21 >> 6)
    out[3] = z + (az * growth_q21 >> 6)


@micropython.viper
def compose_yaw(out: ptr32, yaw: ptr32, b: ptr32):
    """out = yaw ⊗ b for a turn about z. Cheap, and good to 0.0002: not for results that add up."""
    cosine = (yaw[0] + 0x2000) >> 14
    sine = (yaw[3] + 0x2000) >> 14
    w = (b[0] + 0x4000) >> 15
    x = (b[1] + 0x4000) >> 15
    y = (b[2] + 0x4000) >> 15
    z = (b[3] + 0x4000) >> 15
    out[0] = cosine * w - sine * z
    out[1] = cosine * x - sine * y
    out[2] = cosine * y + sine * x
    out[3] = cosine * z + sine * w


@micropython.viper
def set_turn(out: ptr32, axis: int, angle: int):
    """The quaternion of a turn within ±π about x (0), y (1) or z (2), good to 0.0002 rad."""
    half = (angle + 0x4000) >> 15  # Q14
    square = half * half >> 14
    # Polynomials for (1 - sin h / h) / h² and (1 - cos h) / h², in Q20.
    sine_term = 174752 - (square * (8716 - (square * 194 >> 14)) >> 14)
    cosine_term = 524220 - (square * (43523 - (square * 1338 >> 14)) >> 14)
    out[0] = _ONE - (square * (cosine_term >> 4) >> 1)
    out[1] = 0
    out[2] = 0
    out[3] = 0
    out[1 + axis] = half * (0x8000 - (square * (sine_term >> 3) >> 16))


@micropython.viper
def atan2(y: int, x: int) -> int:
    """The angle of the point (x, y), good to 0.0002 rad; 0 for the origin."""
    small = y if y > 0 else -y
    large = x if x > 0 else -x
    steep = small > large
    if steep:
        small, large = large, small
    if large == 0:
        return 0
    scale = (large >> 15) + 1
    ratio = (small // scale << 15) // (large // scale)  # Q15, as is the polynomial
    square = ratio * ratio >> 15
    # Abramowitz and Stegun, Handbook of Mathematical Functions, arctan x for |x| <= 1.
    series = 5903 - (square * (2790 - (square * 683 >> 15)) >> 15)
    angle = ratio * (32764 - (square * (10823 - (square * series >> 15)) >> 15)) >> 2
    if steep:
        angle = (_PI >> 1) - angle
    if x < 0:
        angle = _PI - angle
    return -angle if y < 0 else angle


@micropython.viper
def length(x: int, y: int, z: int) -> int:
    """The length of a vector, to one unit or 3 parts in 10,000."""
    x = x if x > 0 else -x
    y = y if y > 0 else -y
    z = z if z > 0 else -z
    root = x + y + z  # at most √3 times too long, which three Newton steps mend
    if root == 0:
        return 0
    scale = (root >> 15) + 1
    x //= scale
    y //= scale
    z //= scale
    square = x * x + y * y + z * z
    root = x + y + z
    root = (root + square // root + 1) >> 1
    root = (root + square // root + 1) >> 1
    return ((root + square // root + 1) >> 1) * scale
