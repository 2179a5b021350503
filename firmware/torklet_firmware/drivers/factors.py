"""Changes of unit in integers. A factor is two words, for GAIN * 2**(SHIFT - 15)."""

from torklet_protocol.viper import const, micropython, ptr32

GAIN = const(0)  # signed, within ±2**15
SHIFT = const(1)  # within ±29

_LARGEST = const(1 << 29)


@micropython.viper
def scale(value: int, words: ptr32, factor: int) -> int:
    """`value` times the factor at `words[factor]`, rounded. It saturates at 2**28 to 2**29."""
    gain = words[factor + GAIN]
    shift = words[factor + SHIFT]
    if shift > 0:
        limit = _LARGEST >> shift
        if value > limit:
            value = limit
        elif value < -limit:
            value = -limit
        value <<= shift
    value = (value >> 15) * gain + (((value & 0x7FFF) * gain + 0x4000) >> 15)
    if shift < 0:
        value = ((value >> (-shift - 1)) + 1) >> 1
    return value
