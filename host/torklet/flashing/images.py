"""Fetches a MicroPython image, and reads from its own bytes which chip it is for."""

import http.client
import io
import re
import struct
import urllib.request
from pathlib import Path

from intelhex import IntelHex, IntelHexError

from torklet.errors import InputError
from torklet.flashing.target import how_to_install, version_problem
from torklet.robot.folder import Robot

_LARGEST_BYTES = 32 << 20
_TIMEOUT_S = 30

# From Espressif's "Firmware Image Format", and esptool's chip ids.
ESP_OFFSETS = {"esp32": 0x1000, "esp32-s3": 0, "esp32-c3": 0}
_ESP_CHIPS = {0: "esp32", 2: "esp32-s2", 5: "esp32-c3", 9: "esp32-s3", 13: "esp32-c6"}
_ESP_HEADER = struct.Struct("<BB10xH10x")  # magic, segment count, chip id
_ESP_SEGMENT = struct.Struct("<4xI")  # length
_ESP_MAGIC = 0xE9
_PARTITIONS_ADDRESS, _PARTITION_MAGIC = 0x8000, b"\xaa\x50"
_APPLICATION_ADDRESS = 0x10000

# An i.MX RT image starts by describing the flash chip, whose size tells the two Teensys apart.
_FLASH_BLOCK_ADDRESS = 0x6000_0000
_FLASH_BLOCK = struct.Struct("<4s76xI")  # tag, size in bytes
_TEENSY_BY_FLASH_BYTES = {2 << 20: "teensy40", 8 << 20: "teensy41"}
_HEX_END = b":00000001FF"


class _UnusableError(Exception):
    """Worded to follow the image's name."""


def load_image(source: str, robot: Robot) -> bytes:
    """The image at a path or URL, if it is a whole MicroPython that this robot can use."""
    image = _fetch(source)
    try:
        chip, code = _read_teensy(image) if image.startswith(b":") else _read_esp(image)
        if chip != robot.chip.name:
            raise _UnusableError(f'is for {chip}, and robot.toml has board = "{robot.chip.name}"')
        if b"MicroPython" not in code:
            raise _UnusableError("is not MicroPython")
    except _UnusableError as error:
        raise InputError(f"{source} {error}. {how_to_install(robot.chip)}") from None
    banner = re.search(rb"MicroPython v(\d+)\.(\d+)", code)
    if banner and (problem := version_problem(robot, (int(banner[1]), int(banner[2])))):
        raise InputError(f"{source} has {problem}")
    return image


def _fetch(source: str) -> bytes:
    try:
        if source.lower().startswith(("http://", "https://")):
            stream = urllib.request.urlopen(source, timeout=_TIMEOUT_S)
        else:
            stream = Path(source).open("rb")  # noqa: SIM115
        with stream:
            image: bytes = stream.read(_LARGEST_BYTES + 1)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise InputError(f"Cannot read {source}: {error}. Check the name.") from None
    if len(image) > _LARGEST_BYTES:
        raise InputError(f"{source} is larger than any board's flash. Check the name.")
    return image


def _read_esp(image: bytes) -> tuple[str, bytes]:
    if len(image) < _ESP_HEADER.size or image[0] != _ESP_MAGIC:
        raise _UnusableError("is neither an ESP32 image nor a Teensy's .hex")
    chip_id = _ESP_HEADER.unpack_from(image)[2]
    chip = _ESP_CHIPS.get(chip_id, f"Espressif's chip {chip_id}")
    if chip in ESP_OFFSETS:
        flash = bytes(ESP_OFFSETS[chip]) + image
        if not flash.startswith(_PARTITION_MAGIC, _PARTITIONS_ADDRESS):
            raise _UnusableError("lacks a bootloader and partition table, as an .app-bin does")
        if _application_end(flash) >= len(flash):  # a checksum follows
            raise _UnusableError("is cut short")
    return chip, image


def _application_end(flash: bytes) -> int:
    end = _APPLICATION_ADDRESS + _ESP_HEADER.size
    try:
        for _ in range(_ESP_HEADER.unpack_from(flash, _APPLICATION_ADDRESS)[1]):
            end += _ESP_SEGMENT.size + _ESP_SEGMENT.unpack_from(flash, end)[0]
    except struct.error:
        return len(flash)
    return end


def _read_teensy(image: bytes) -> tuple[str, bytes]:
    try:
        memory = IntelHex(io.StringIO(image.decode("ascii").strip()))
    except (IntelHexError, ValueError):
        raise _UnusableError("is a damaged .hex file") from None
    if not image.rstrip().upper().endswith(_HEX_END):
        raise _UnusableError("is cut short")
    block = memory.tobinstr(_FLASH_BLOCK_ADDRESS, size=_FLASH_BLOCK.size)
    tag, flash_bytes = _FLASH_BLOCK.unpack(block)
    code = b"".join(memory.tobinstr(start, end - 1) for start, end in memory.segments())
    chip = _TEENSY_BY_FLASH_BYTES.get(flash_bytes) if tag == b"FCFB" else None
    # Other i.MX RT boards have the same flash chips, but not that name in their banner.
    return chip if chip and b"Teensy" in code else "another board than a Teensy 4", code
