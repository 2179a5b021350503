"""Frames on a byte stream that also carries console text.

    START  type  sequence  payload…  CRC-32  END

START and END never occur in UTF-8. Inside a frame they, ESCAPE and Ctrl-C are sent as ESCAPE and
the byte XOR 0x20. So a receiver finds the next frame after any damage, and no frame can interrupt
a board that is still booting.
"""

from torklet_protocol.viper import const, micropython, new_bytes, new_words, ptr8, ptr32, uint

START = const(0xC0)
END = const(0xC1)
ESCAPE = const(0xC2)
CTRL_C = const(0x03)
ESCAPE_XOR = const(0x20)

HEADER_BYTES = const(2)
CRC_BYTES = const(4)
OVERHEAD_BYTES = const(HEADER_BYTES + CRC_BYTES + 2)
SPARE_BYTES = const(CRC_BYTES + 1)  # what `encode` writes after a frame

# A decoder's state.
FRAME_BYTES = const(0)  # header and payload of the good frame that just ended, or 0
BAD_FRAMES = const(1)
_FILLED = const(2)  # one more than the bytes so far; 0 between frames
_XOR = const(3)
_CRC = const(4)
DECODER_WORDS = const(5)

_FIRST_CRC = const(-1)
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


def escape_table() -> memoryview:
    """1 for each byte that cannot stand inside a frame."""
    table = new_bytes(256)
    table[START] = table[END] = table[ESCAPE] = table[CTRL_C] = 1
    return table


@micropython.viper
def encode(
    index: int, byte: int, frame: ptr8, end: int, wire: ptr8, at: int, table: ptr32, escapes: ptr8
) -> int:
    """Write `frame[:end]` and its CRC to `wire` at `at`, and return where they end.

    `index` and `byte` are 0: they are arguments in order to get the registers.
    """
    crc = _FIRST_CRC
    wire[at] = START
    at += 1
    shifted = ptr8(uint(wire) + at)  # moves on with each escape, so that one index serves both
    frame[end] = END  # stops the inner loop, which then needs no count
    has_crc = False
    while True:
        byte = frame[index]
        while not escapes[byte]:
            shifted[index] = byte
            byte = (crc ^ byte) & 0xFF
            crc = ((crc >> 8) & 0xFFFFFF) ^ table[byte]
            index += 1
            byte = frame[index]
        if index < end:
            shifted[index] = ESCAPE
            at += 1
            shifted = ptr8(uint(wire) + at)
            shifted[index] = byte ^ ESCAPE_XOR
            byte = (crc ^ byte) & 0xFF
            crc = ((crc >> 8) & 0xFFFFFF) ^ table[byte]
            index += 1
        elif has_crc:
            shifted[index] = END
            return at + index + 1
        else:
            has_crc = True
            for _ in range(CRC_BYTES):
                frame[end] = (crc & 0xFF) ^ 0xFF
                crc >>= 8
                end += 1
            frame[end] = END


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
            crc = _FIRST_CRC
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
            crc = ((crc >> 8) & 0xFFFFFF) ^ table[(byte ^ crc) & 0xFF]
        else:
            damaged = 1
            filled = -1
        state[BAD_FRAMES] = (state[BAD_FRAMES] + damaged) & 0xFFFF
    state[_FILLED] = filled + 1
    state[_CRC] = crc
    return at
