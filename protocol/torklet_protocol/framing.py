"""Frames on a byte stream that also carries console text.

    START  type  sequence  payload…  CRC-32  END

START and END never occur in UTF-8. Inside a frame they, ESCAPE and Ctrl-C are sent as ESCAPE and
the byte XOR 0x20. So a receiver finds the next frame after any damage, and no frame can interrupt
a board that is still booting.
"""

from torklet_protocol.viper import const, micropython, new_words, ptr8, ptr32

START = const(0xC0)
END = const(0xC1)
ESCAPE = const(0xC2)
CTRL_C = const(0x03)
ESCAPE_XOR = const(0x20)

HEADER_BYTES = const(2)
CRC_BYTES = const(4)
OVERHEAD_BYTES = const(HEADER_BYTES + CRC_BYTES + 2)

# A decoder's state.
FRAME_BYTES = const(0)  # header and payload of the good frame that just ended, or 0
BAD_FRAMES = const(1)
_FILLED = const(2)  # one more than the bytes so far; 0 between frames
_XOR = const(3)
_CRC = const(4)
DECODER_WORDS = const(5)

_GOOD_CRC = const(-0x2144DF1D)  # what any frame leaves in the register, its own CRC included


def crc_table() -> memoryview:
    """The table of zlib's CRC-32, as signed words so that 32 and 64 bits give the same result."""
    table = new_words(256)
    for index in range(256):
        crc = index
        for _ in range(8):
            crc = (crc >> 1) ^ (0xEDB88320 if crc & 1 else 0)
        table[index] = (crc ^ 0x80000000) - 0x80000000
    return table


@micropython.viper
def encode(frame: ptr8, length: int, wire: ptr8, at: int, table: ptr32) -> int:
    """Write `frame` and its CRC to `wire` at `at`, and return where they end."""
    crc = -1
    wire[at] = START
    at += 1
    for index in range(length + CRC_BYTES):
        if index < length:
            byte = frame[index]
            crc = table[(crc ^ byte) & 0xFF] ^ ((crc >> 8) & 0xFFFFFF)
        else:
            byte = (crc & 0xFF) ^ 0xFF
            crc >>= 8
        if byte == CTRL_C or (byte >= START and byte <= ESCAPE):
            wire[at] = ESCAPE
            at += 1
            byte ^= ESCAPE_XOR
        wire[at] = byte
        at += 1
    wire[at] = END
    return at + 1


@micropython.viper
def decode(
    state: ptr32, wire: ptr8, at: int, end: int, frame: ptr8, capacity: int, table: ptr32
) -> int:
    """Take bytes from `wire` until a good frame ends or they run out; return where it stopped."""
    filled = state[_FILLED] - 1
    crc = state[_CRC]
    state[FRAME_BYTES] = 0
    while at < end and not state[FRAME_BYTES]:
        byte = wire[at]
        at += 1
        damaged = 0
        if byte == START:
            if filled >= 0:
                damaged = 1
            filled = 0
            crc = -1
            state[_XOR] = 0
        elif filled < 0:
            pass
        elif byte == END:
            if crc == _GOOD_CRC and filled >= HEADER_BYTES + CRC_BYTES:
                state[FRAME_BYTES] = filled - CRC_BYTES
            else:
                damaged = 1
            filled = -1
        elif byte == ESCAPE:
            state[_XOR] = ESCAPE_XOR
        elif filled < capacity:
            byte ^= state[_XOR]
            state[_XOR] = 0
            frame[filled] = byte
            filled += 1
            crc = table[(crc ^ byte) & 0xFF] ^ ((crc >> 8) & 0xFFFFFF)
        else:
            damaged = 1
            filled = -1
        state[BAD_FRAMES] = (state[BAD_FRAMES] + damaged) & 0xFFFF
    state[_FILLED] = filled + 1
    state[_CRC] = crc
    return at
