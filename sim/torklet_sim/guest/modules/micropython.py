"""The board's `micropython`. CPython has no heap to lock, so there the lock only counts."""

from .. import clock, compat, console

_lock_depth = 0


def const(value: int) -> int:
    return value


def kbd_intr(byte: int) -> None:
    clock.catch_up(0)
    console.interrupt_byte = byte


def alloc_emergency_exception_buf(size: int) -> None:
    """The PC's interpreter always has one."""


def heap_lock() -> None:
    global _lock_depth
    _lock_depth += 1
    if compat.IS_MICROPYTHON:
        compat.native.heap_lock()


def heap_unlock() -> int:
    global _lock_depth
    if _lock_depth:
        _lock_depth -= 1
        if compat.IS_MICROPYTHON:
            compat.native.heap_unlock()
    return _lock_depth
