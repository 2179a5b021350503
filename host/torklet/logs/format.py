"""What a log holds, and under which names. Files on users' disks depend on all of it."""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

VERSION = 1  # rises only when an older reader would misread; new topics and keys do not count
VERSION_KEY = "torklet.format"  # in the metadata of the rows' channel
LIBRARY = "torklet"
METADATA_NAME = "torklet.run"
ROWS_TOPIC = "/torklet/rows"
EVENTS_TOPIC = "/torklet/events"
STATES = ("disarmed", "armed", "fault")
MAX_COLUMNS = 2000
_JOINT_FIELDS = ("target", "position", "velocity", "effort")
_NOT_JOINTS = ("imu", "truth", "controller", "sensors", "loop", "link")

MAGIC = b"\x89MCAP0\r\n"
RECORD_HEAD = struct.Struct("<BQ")  # opcode, length of the rest
MESSAGE_HEAD = struct.Struct("<BQHIQQ")  # then channel, sequence, log time, publish time
CRC_BYTES = 4

# Decoding JSON alone takes as long as reading CSV. So before each chunk of rows goes a private
# record, which other readers skip: that chunk's CRC, then its cells by column, as zstd of doubles.
PACKED_ROWS = 0x80
PACKED_CELL = "<f8"


@dataclass(frozen=True)
class Column:
    """A column of the table. The note qualifies it, such as "commanded" or "measured"."""

    name: str
    unit: str
    note: str = ""


@dataclass(frozen=True)
class Event:
    """Something that happened at `t` seconds, of a kind such as "fault" or "console"."""

    t: float
    kind: str
    text: str


LEADING_COLUMNS = (Column("t", "s"), Column("tick", ""), Column("state", ""))
TIME, TICK, STATE = range(3)

EVENT_SCHEMA = msgspec.json.encode(
    {
        "type": "object",
        "properties": {
            "t": {"type": "number", "unit": "s"},
            "kind": {"type": "string"},
            "text": {"type": "string"},
        },
        "required": ["t", "kind", "text"],
    }
)


class _Property(msgspec.Struct):
    unit: str
    description: str


class _RowSchema(msgspec.Struct):
    properties: dict[str, _Property]


def check_columns(columns: Sequence[Column]) -> None:
    """Raise ValueError unless a log can have these columns."""
    names = [column.name for column in columns]
    if names[:3] != [column.name for column in LEADING_COLUMNS]:
        raise ValueError("the first columns must be t, tick and state")
    if len(set(names)) < len(names):
        raise ValueError("two columns have the same name")
    if len(names) > MAX_COLUMNS:
        raise ValueError(f"there are {len(names)} columns, and the limit is {MAX_COLUMNS}")


def targeted_field(unit: str) -> str:
    """What a joint's target in this unit is for: its "position", "velocity" or "effort"."""
    if unit in ("N·m", "N"):
        return "effort"
    return "velocity" if unit.endswith("/s") else "position"


def joint_names(columns: Iterable[str]) -> list[str]:
    """The joints that these columns tell of, in order."""
    parts = (name.removeprefix("truth.").rpartition(".") for name in columns)
    return list(
        dict.fromkeys(
            joint
            for joint, _, field in parts
            if joint and field in _JOINT_FIELDS and joint.partition(".")[0] not in _NOT_JOINTS
        )
    )


def world_columns(columns: Iterable[str]) -> list[str]:
    """Those that a robot's `world.py` added: the truth that is of no joint and no pose."""
    return [
        name
        for name in columns
        if name.startswith("truth.")
        and not name.startswith(("truth.base.", "truth.imu."))
        and not joint_names([name])
    ]


def row_schema(columns: Sequence[Column]) -> bytes:
    """The JSON Schema of a row. It is also the only record of the columns and their order."""
    kinds: dict[str, dict[str, Any]] = {
        "tick": {"type": "integer"},
        "state": {"type": "string", "enum": STATES},
    }
    properties = {
        column.name: {
            **kinds.get(column.name, {"type": "number"}),
            "unit": column.unit,
            "description": column.note,
        }
        for column in columns
    }
    return msgspec.json.encode({"type": "object", "properties": properties, "required": ["t"]})


def columns_of(schema: bytes) -> tuple[Column, ...]:
    """The inverse of `row_schema`."""
    properties = msgspec.json.decode(schema, type=_RowSchema).properties
    columns = tuple(Column(name, it.unit, it.description) for name, it in properties.items())
    check_columns(columns)
    return columns


def row_type(columns: Sequence[Column], types: Sequence[Any], empty: Any) -> type[msgspec.Struct]:
    """A struct with a field for each column: msgspec codes these much faster than dicts."""
    fields = [(f"cell{index}", kind, empty) for index, kind in enumerate(types)]
    keys = {field[0]: column.name for field, column in zip(fields, columns, strict=True)}
    return msgspec.defstruct("Row", fields, rename=keys, gc=False)
