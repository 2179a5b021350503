"""Walks the records of an MCAP file from the front, so that it needs no end to be read.

The `mcap` package's readers drop a chunk that was cut, and hide private records.
"""

import contextlib
import io
import struct
import zlib
from collections.abc import Iterator
from typing import IO

import zstandard
from mcap.opcode import Opcode

from torklet.logs.format import CRC_BYTES, MAGIC, PACKED_ROWS, RECORD_HEAD

MAX_RECORD_BYTES = 64 << 20
_CHUNK_HEAD = struct.Struct("<16xQII")  # times; size and CRC when unpacked; length of codec's name
_LENGTH_BYTES = 8

Record = tuple[int, bytes]  # opcode and content


class CutError(Exception):
    """The file ends before its end mark."""


def read_records(stream: IO[bytes]) -> Iterator[list[Record]]:
    """The records after the opening magic, a chunk's at a time. ValueError means damage.

    A chunk that matches the packed copy before it comes as one PACKED_ROWS record of doubles.
    """
    crc = zlib.crc32(MAGIC)
    packed = b""
    while True:
        head = stream.read(RECORD_HEAD.size)
        if len(head) < RECORD_HEAD.size or (not any(head) and _only_zeros_remain(stream)):
            raise CutError
        opcode, length = RECORD_HEAD.unpack(head)
        if not opcode or length > MAX_RECORD_BYTES:
            raise ValueError("a record has an impossible type or length")
        content = stream.read(length)
        if len(content) < length:
            if content.endswith(MAGIC):
                raise ValueError("a record runs past the end mark")
            if opcode == Opcode.CHUNK:
                yield _salvage(content)
            raise CutError
        if opcode == Opcode.FOOTER:
            if stream.read(len(MAGIC)) != MAGIC:
                raise CutError
            return
        if opcode == Opcode.DATA_END and int.from_bytes(content, "little") not in (0, crc):
            raise ValueError("its checksum does not match")
        crc = zlib.crc32(content, zlib.crc32(head, crc))
        if opcode == PACKED_ROWS:
            packed = content
            continue
        try:
            records = _open(content, packed) if opcode == Opcode.CHUNK else [(opcode, content)]
        except ValueError:
            if not any(content[-1:]) and _only_zeros_remain(stream):
                yield _salvage(content.rstrip(b"\0"))
                raise CutError from None
            raise
        yield records


def _only_zeros_remain(stream: IO[bytes]) -> bool:
    """After a power cut, a file can have its full length but zeros for its last writes."""
    return not any(block.strip(b"\0") for block in iter(lambda: stream.read(1 << 20), b""))


def _open(chunk: bytes, packed: bytes) -> list[Record]:
    if packed[:CRC_BYTES] == zlib.crc32(chunk).to_bytes(CRC_BYTES, "little"):
        with contextlib.suppress(zstandard.ZstdError):  # the chunk itself may still be sound
            if zstandard.frame_content_size(packed[CRC_BYTES:]) <= MAX_RECORD_BYTES:
                return [(PACKED_ROWS, zstandard.decompress(packed[CRC_BYTES:]))]
    data = _decompress(chunk)
    size, crc, _ = _CHUNK_HEAD.unpack_from(chunk)
    if len(data) != size or crc not in (0, zlib.crc32(data)):
        raise ValueError("a chunk's checksum does not match")
    return _split(data)


def _salvage(chunk: bytes) -> list[Record]:
    try:
        return _split(_decompress(chunk))
    except ValueError:
        return []


def _decompress(chunk: bytes) -> bytes:
    """As much of a chunk's content as its bytes give."""
    try:
        size, _, name_length = _CHUNK_HEAD.unpack_from(chunk)
        name_end = _CHUNK_HEAD.size + name_length
        codec, data = chunk[_CHUNK_HEAD.size : name_end], chunk[name_end + _LENGTH_BYTES :]
        if size > MAX_RECORD_BYTES or codec not in (b"", b"zstd"):
            raise ValueError("a chunk is too large, or is not compressed with zstd")
        if not codec:
            return data
        return zstandard.ZstdDecompressor().stream_reader(io.BytesIO(data)).read(size)
    except (struct.error, zstandard.ZstdError):
        raise ValueError("a chunk cannot be unpacked") from None


def _split(data: bytes) -> list[Record]:
    """The whole records in a chunk's content."""
    records = []
    end = 0
    while (start := end + RECORD_HEAD.size) <= len(data):
        opcode, length = RECORD_HEAD.unpack_from(data, end)
        if (end := start + length) <= len(data):
            records.append((opcode, data[start:end]))
    return records
