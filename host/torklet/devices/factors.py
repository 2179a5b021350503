"""Changes of unit, in the form that `torklet_firmware.drivers.factors` applies."""

import math

_LONGEST_SHIFT = 29


def factor_words(factors: dict[int, float]) -> dict[int, int]:
    """The two words of each factor, by their offsets."""
    words: dict[int, int] = {}
    for offset, factor in factors.items():
        shift = max(-_LONGEST_SHIFT, min(_LONGEST_SHIFT, math.frexp(factor)[1]))
        gain = round(factor * 2.0 ** (15 - shift))
        words |= {offset: max(-(2**15), min(2**15, gain)), offset + 1: shift}
    return words
