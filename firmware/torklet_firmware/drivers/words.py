"""Signed 16-bit samples out of a device's bytes."""

from torklet_protocol.viper import micropython, ptr8, ptr32


@micropython.viper
def unpack_axes(data: ptr8, at: int, high_byte: int, words: ptr32, first_word: int):
    """Three samples from `data[at:]`; `high_byte` is 0 for big-endian and 1 for little."""
    for word in range(first_word, first_word + 3):
        words[word] = (((data[at + high_byte] ^ 0x80) - 0x80) << 8) | data[at + 1 - high_byte]
        at += 2
