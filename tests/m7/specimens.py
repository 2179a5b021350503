"""Small kernels to try the emulator on, most with a mistake that only a 32-bit board shows."""

from torklet_protocol.viper import micropython


@micropython.viper
def double(value: int) -> int:
    return value << 1


@micropython.viper
def hand_on(value: int, receiver):
    try:
        receiver(value << 1)
    except Exception:
        pass


@micropython.viper
def square_q16(value: int) -> int:
    return value * value >> 16


@micropython.viper
def pair(value: int):
    return (value, value)


@micropython.viper
def count_down(turns: int):
    while turns:
        turns -= 1


@micropython.viper
def survives(action) -> bool:
    try:
        action()
    except OSError:
        return False
    return True
