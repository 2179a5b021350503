"""Every message, as plain data. The board packs from this table, and the host parses from it."""

from torklet_protocol.viper import const

VERSION = const(1)

MAX_COMMAND_BYTES = const(200)  # payload, host to board
MAX_REPORT_BYTES = const(800)  # payload, board to host
COUNTER_MASK = const(0x3FFFFFFF)  # ticks and microseconds wrap at 2**30, like a board's clock

# Host to board, not acknowledged.
HEARTBEAT = const(0x10)
SETPOINTS = const(0x11)
# Host to board. Each begins with a request number, which its answer repeats.
HELLO = const(0x20)
DESCRIBE = const(0x21)
SUBSCRIBE = const(0x22)
GOODBYE = const(0x23)
ARM = const(0x24)
DISARM = const(0x25)
CLEAR_FAULT = const(0x26)
MOVE = const(0x27)
SET_PARAMETER = const(0x28)
DEFINE_TRAJECTORY = const(0x29)
WRITE_TRAJECTORY = const(0x2A)
PLAY = const(0x2B)
STOP = const(0x2C)
ABORT = const(0x2D)
CAPTURE = const(0x2E)
FETCH = const(0x2F)
SHIFT = const(0x30)
# Board to host.
WELCOME = const(0x80)
DESCRIPTION = const(0x81)
ACK = const(0x82)
STATUS = const(0x83)
EVENT = const(0x84)
TELEMETRY = const(0x85)
JOURNAL = const(0x86)

WIDTH_BYTES = {"u8": 1, "u16": 2, "i32": 4}  # all little-endian

# By type: (name, fixed fields, the field that repeats to the end of the payload)
MESSAGES = {
    HEARTBEAT: ("heartbeat", "credit_bytes:u16", ""),
    SETPOINTS: ("setpoints", "fields:u8 first_joint:u8", "values:i32"),
    HELLO: ("hello", "request:u8", ""),
    DESCRIBE: ("describe", "request:u8 offset:u16", ""),
    SUBSCRIBE: ("subscribe", "request:u8 period_ticks:u16", "channels:u8"),
    GOODBYE: ("goodbye", "request:u8", ""),
    ARM: ("arm", "request:u8 boot_id:i32 untethered:u8", ""),
    DISARM: ("disarm", "request:u8 release:u8", ""),
    CLEAR_FAULT: ("clear_fault", "request:u8", ""),
    MOVE: ("move", "request:u8 fields:u8 first_joint:u8", "values:i32"),
    SET_PARAMETER: ("set_parameter", "request:u8 parameter:u16 value:i32", ""),
    DEFINE_TRAJECTORY: (
        "define_trajectory",
        "request:u8 slot:u8 offset_words:i32 capacity_frames:i32 frames:i32 frame_rate_hz:u16",
        "columns:u8",
    ),
    WRITE_TRAJECTORY: ("write_trajectory", "request:u8 slot:u8 first_frame:i32", "values:i32"),
    PLAY: ("play", "request:u8 slot:u8 passes:u16", ""),
    STOP: ("stop", "request:u8", ""),
    ABORT: ("abort", "request:u8", ""),
    CAPTURE: ("capture", "request:u8 offset_words:i32 words:i32 ticks:i32 when_playing:u8", ""),
    FETCH: ("fetch", "request:u8 offset:i32 most_bytes:u16", ""),
    SHIFT: ("shift", "request:u8 joint:u8 amount:i32", ""),
    WELCOME: (
        "welcome",
        "request:u8 version:u8 boot_id:i32 window_bytes:u16 description_bytes:u16 "
        "tick:i32 tick_clock_us:i32",
        "",
    ),
    DESCRIPTION: ("description", "request:u8", "text:u8"),
    ACK: ("ack", "request:u8 result:u8", ""),
    STATUS: (
        "status",
        "sequence:u8 boot_id:i32 tick:i32 state:u8 activity:u8 fault:u8 subject:u16 frame:i32",
        "",
    ),
    EVENT: ("event", "tick:i32 event:u8 subject:u16 value:i32", ""),
    TELEMETRY: ("telemetry", "subscription:u8 tick:i32", "samples:u8"),
    JOURNAL: ("journal", "request:u8 journal:u8 left_bytes:i32", "data:u8"),
}


def parse_fields(fields: str) -> list[tuple[str, str]]:
    """The name and type of each field in one of the table's strings."""
    return [(field.split(":")[0], field.split(":")[1]) for field in fields.split()]
