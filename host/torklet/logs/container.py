"""Writes MCAP records so that a crash costs little and memory does not grow.

The `mcap` package's own writer keeps an index entry in memory for every chunk, and compresses a
chunk in one piece, of which a cut leaves nothing. So only its records are used here.
"""

import tempfile
import zlib
from collections import Counter
from collections.abc import Sequence
from io import RawIOBase
from itertools import accumulate

import zstandard
from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode

from torklet.logs.format import CRC_BYTES, LIBRARY, MAGIC, MESSAGE_HEAD, PACKED_ROWS, RECORD_HEAD

_MESSAGES_PER_BLOCK = 16  # a chunk that was cut still gives its whole compressed blocks
_INDEX_MEMORY_BYTES = 1 << 16


def _encode(*items: records.McapRecord) -> bytes:
    builder = RecordBuilder()
    for item in items:
        item.write(builder)
    return bytes(builder.end())  # type: ignore[no-untyped-call]


class Container:
    """An indexed MCAP file on an unbuffered stream. Each call is written through at once."""

    def __init__(
        self,
        stream: RawIOBase,
        schemas: Sequence[records.Schema],
        channels: Sequence[records.Channel],
        metadata: records.Metadata,
    ) -> None:
        self._stream = stream
        self._schemas = schemas
        self._channels = channels
        self._position = 0
        self._crc = 0
        self._compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        self._message_counts: Counter[int] = Counter()
        self._chunk_count = 0
        self._span_ns: tuple[int, ...] = ()

        self._write(MAGIC + _encode(records.Header(profile="", library=LIBRARY)))
        self._write(_encode(*schemas, *channels))
        encoded = _encode(metadata)
        self._metadata_index = records.MetadataIndex(
            offset=self._position, length=len(encoded), name=metadata.name
        )
        self._write(encoded)
        self._chunk_indexes = tempfile.SpooledTemporaryFile(_INDEX_MEMORY_BYTES)  # noqa: SIM115

    def write_chunk(
        self, channel: int, times_ns: list[int], payloads: list[bytes], packed: bytes
    ) -> None:
        """Write messages of one channel as a chunk, with its own checksum and index.

        `packed` is the same rows as doubles, or empty if the messages are not rows.
        """
        head_bytes = MESSAGE_HEAD.size - RECORD_HEAD.size
        messages = [
            MESSAGE_HEAD.pack(Opcode.MESSAGE, head_bytes + len(data), channel, 0, at, at) + data
            for at, data in zip(times_ns, payloads, strict=True)
        ]
        *offsets, size = accumulate(map(len, messages), initial=0)
        chunk = records.Chunk(
            compression="zstd",
            data=self._compress(messages, size),
            message_start_time=min(times_ns),
            message_end_time=max(times_ns),
            uncompressed_crc=zlib.crc32(b"".join(messages)),
            uncompressed_size=size,
        )
        encoded = _encode(chunk)
        if packed:
            self._write_packed(packed, chunk_crc=zlib.crc32(encoded[RECORD_HEAD.size :]))
        index = _encode(records.MessageIndex(channel, list(zip(times_ns, offsets, strict=True))))
        entry = records.ChunkIndex(
            chunk_start_offset=self._position,
            chunk_length=len(encoded),
            message_index_offsets={channel: self._position + len(encoded)},
            message_index_length=len(index),
            message_start_time=chunk.message_start_time,
            message_end_time=chunk.message_end_time,
            compression=chunk.compression,
            compressed_size=len(chunk.data),
            uncompressed_size=size,
        )
        self._write(encoded + index)
        self._chunk_indexes.write(_encode(entry))
        self._chunk_count += 1
        self._message_counts[channel] += len(messages)
        ends_ns = (*self._span_ns, chunk.message_start_time, chunk.message_end_time)
        self._span_ns = (min(ends_ns), max(ends_ns))

    def write_record(self, opcode: int, content: bytes) -> None:
        self._write(RECORD_HEAD.pack(opcode, len(content)) + content)

    def finish(self) -> None:
        """Write the summary, which lets viewers seek, and the end mark."""
        self._write(_encode(records.DataEnd(self._crc)))
        summary_start, self._crc = self._position, 0
        self._write(_encode(*self._schemas, *self._channels, self._statistics()))
        self._write(_encode(self._metadata_index))
        self._chunk_indexes.seek(0)
        while entries := self._chunk_indexes.read(_INDEX_MEMORY_BYTES):
            self._write(entries)
        footer = records.Footer(summary_start, summary_offset_start=0, summary_crc=0)
        self._write(_encode(footer)[:-CRC_BYTES])  # the checksum covers the footer up to itself
        self._write(self._crc.to_bytes(CRC_BYTES, "little") + MAGIC)

    def close(self) -> None:
        self._chunk_indexes.close()
        self._stream.close()

    def _write_packed(self, packed: bytes, chunk_crc: int) -> None:
        content = chunk_crc.to_bytes(CRC_BYTES, "little") + self._compressor.compress(packed)
        self.write_record(PACKED_ROWS, content)

    def _compress(self, messages: list[bytes], size: int) -> bytes:
        frame = self._compressor.compressobj(size)
        pieces = []
        for first in range(0, len(messages), _MESSAGES_PER_BLOCK):
            pieces.append(frame.compress(b"".join(messages[first : first + _MESSAGES_PER_BLOCK])))
            pieces.append(frame.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK))
        return b"".join(pieces) + frame.flush()

    def _statistics(self) -> records.Statistics:
        start_ns, end_ns = self._span_ns or (0, 0)
        return records.Statistics(
            attachment_count=0,
            channel_count=len(self._channels),
            channel_message_counts=self._message_counts,
            chunk_count=self._chunk_count,
            message_count=self._message_counts.total(),
            message_start_time=start_ns,
            message_end_time=end_ns,
            metadata_count=1,
            schema_count=len(self._schemas),
        )

    def _write(self, data: bytes) -> None:
        self._crc = zlib.crc32(data, self._crc)
        self._position += len(data)
        while data:  # a raw write may stop short, and then reports why on the next call
            data = data[self._stream.write(data) :]
