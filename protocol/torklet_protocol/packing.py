"""Payloads to and from arrays of integers, by the message table and without allocating."""

from torklet_protocol.messages import MESSAGES, WIDTH_BYTES, parse_fields
from torklet_protocol.viper import const, micropython, ptr8, ptr32

_HEADER_BYTES = const(2)  # type and sequence number
_LARGEST = const(0x3FFFFFFF)  # a board would allocate to handle more


def layouts() -> dict[int, memoryview]:
    """For each message type: the width of each fixed field, a zero, and the repeated field's."""

    def widths(fields: str) -> list[int]:
        return [WIDTH_BYTES[kind] for _, kind in parse_fields(fields)]

    return {
        message: memoryview(bytes(widths(fixed) + [0] + (widths(repeated) or [0])))
        for message, (_, fixed, repeated) in MESSAGES.items()
    }


@micropython.viper
def pack(layout: ptr8, fields: ptr32, frame: ptr8) -> int:
    """Write the fixed fields after the header, and return where they end."""
    at = _HEADER_BYTES
    field = 0
    while layout[field]:
        value = fields[field]
        for _ in range(layout[field]):
            frame[at] = value & 0xFF
            value >>= 8
            at += 1
        field += 1
    return at


@micropython.viper
def unpack(layout: ptr8, frame: ptr8, length: int, fields: ptr32, repeated: ptr32) -> int:
    """Read a payload. Return how many repeated values it has, or -1 if its length is wrong."""
    at = _HEADER_BYTES
    field = 0
    count = 0
    while layout[field] or at < length:
        width = layout[field] if layout[field] else layout[field + 1]
        if width == 0 or at + width > length:
            return -1
        value = frame[at]
        if width > 1:
            value |= frame[at + 1] << 8
        if width > 2:
            value |= frame[at + 2] << 16 | ((frame[at + 3] ^ 0x80) - 0x80) << 24
            if value > _LARGEST:
                value = _LARGEST
            elif value < -_LARGEST:
                value = -_LARGEST
        at += width
        if layout[field]:
            fields[field] = value
            field += 1
        else:
            repeated[count] = value
            count += 1
    return count
