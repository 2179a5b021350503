"""A moteus's CAN frames as lines of hexadecimal text, and their floats as fixed point.

Floats are the only fields fine enough for a 20-bit encoder: an int32 steps by 1e-5 turn.
"""

from binascii import hexlify, unhexlify

from torklet_protocol.viper import const, micropython, new_bytes, ptr8

_CRC_POLYNOMIAL = const(0x97)
_FRAME_SIZES = (8, 12, 16, 20, 24, 32, 48, 64)  # what CAN-FD carries
_PADDING = b"\x50"
_SPACE = const(0x20)
_STAR = const(0x2A)
_LOWER_R = const(0x72)
_BIAS = const(127)
_HIDDEN_BIT = const(1 << 23)
_LARGEST = const(1 << 29)


def _crc_table() -> memoryview:
    table = new_bytes(256)
    for byte in range(256):
        crc = byte
        for _ in range(8):
            crc = (crc << 1 ^ (_CRC_POLYNOMIAL if crc & 0x80 else 0)) & 0xFF
        table[byte] = crc
    return table


_CRC_TABLE = _crc_table()
_DIGITS = memoryview(b"0123456789ABCDEF")


def new_line(controller_id: int, payload_hex: str) -> memoryview:
    """A sealed command that asks for a reply."""
    payload = unhexlify(payload_hex.replace(" ", ""))
    payload += _PADDING * (min(n for n in _FRAME_SIZES if n >= len(payload)) - len(payload))
    head = f"can send 80{controller_id:02x} ".encode()
    line = memoryview(bytearray(head + hexlify(payload) + b" *00\n"))
    seal(line, len(line))
    return line


@micropython.viper
def _crc(buffer: object, count: int) -> int:
    line = ptr8(buffer)  # type: ignore[arg-type]
    table = ptr8(_CRC_TABLE)
    crc = 0
    for index in range(count):
        crc = table[crc ^ line[index]]
    return crc


@micropython.viper
def seal(buffer: object, length: int):
    """Bring a command's checksum up to date."""
    line = ptr8(buffer)  # type: ignore[arg-type]
    digits = ptr8(_DIGITS)
    crc = int(_crc(buffer, length - 4))
    line[length - 3] = digits[crc >> 4]
    line[length - 2] = digits[crc & 15]


@micropython.viper
def put_float(line: ptr8, at: int, value: int, fraction_bits: int):
    """Write value / 2**fraction_bits as eight digits, lowest byte first."""
    sign = exponent = 0
    if value < 0:
        sign = 0x80
        value = -value
    if value:
        exponent = _BIAS + 23 - fraction_bits
        while value < _HIDDEN_BIT >> 3:
            value <<= 4
            exponent -= 4
        while value < _HIDDEN_BIT:
            value <<= 1
            exponent -= 1
        while value >= _HIDDEN_BIT << 1:
            value >>= 1
            exponent += 1
    low = (exponent & 1) << 23 | value & (_HIDDEN_BIT - 1)
    digits = ptr8(_DIGITS)
    for digit in range(at, at + 6, 2):
        line[digit] = digits[low >> 4 & 15]
        line[digit + 1] = digits[low & 15]
        low >>= 8
    high = sign | exponent >> 1
    line[at + 6] = digits[high >> 4]
    line[at + 7] = digits[high & 15]


@micropython.viper
def get_float(payload: ptr8, at: int, fraction_bits: int) -> int:
    """The float at `payload[at]` times 2**fraction_bits, rounded, and saturated at ±2**29."""
    exponent = (payload[at + 3] & 0x7F) << 1 | payload[at + 2] >> 7
    value = (payload[at + 2] | 0x80) << 16 | payload[at + 1] << 8 | payload[at]
    shift = exponent - _BIAS - 23 + fraction_bits
    if shift > 5:
        value = _LARGEST
    elif shift >= 0:
        value <<= shift
    elif shift > -25:
        value = ((value >> (-shift - 1)) + 1) >> 1
    else:
        value = 0
    return -value if payload[at + 3] & 0x80 else value


@micropython.viper
def decode(buffer: object, length: int, payload: ptr8) -> int:
    """Unpack a line "rcv ID DIGITS *CRC" into `payload`, which has room for half its length.

    Returns the number of bytes: 0 for any other line, and -1 for a damaged one.
    """
    line = ptr8(buffer)  # type: ignore[arg-type]
    if length < 4 or line[length - 3] != _STAR:
        return -1
    # A digit's value is its low half, plus 9 for a letter of either case.
    high = line[length - 2]
    low = line[length - 1]
    claimed = ((high & 15) + 9 * (high >> 6)) << 4 | (low & 15) + 9 * (low >> 6)
    if line[length - 4] != _SPACE or claimed != int(_crc(buffer, length - 3)):
        return -1
    if line[0] != _LOWER_R:
        return 0
    at = 5
    while at < length and line[at - 1] != _SPACE:  # past the id
        at += 1
    count = 0
    while at < length - 4 and line[at] != _SPACE:
        high = line[at]
        low = line[at + 1]
        payload[count] = (((high & 15) + 9 * (high >> 6)) << 4 | (low & 15) + 9 * (low >> 6)) & 0xFF
        count += 1
        at += 2
    return count
