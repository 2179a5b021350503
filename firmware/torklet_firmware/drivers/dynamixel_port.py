"""Dynamixel Protocol 2.0: FF FF FD 00, id, length(2), instruction, parameters, CRC(2)."""

from torklet_firmware.drivers.servo_bus_port import REPLY_BYTES, ServoPort
from torklet_protocol.viper import const, micropython, new_words, ptr8, ptr32

_POLYNOMIAL = const(0x8005)
_HEADER = const(0xFFFFFD)  # inside a packet, these three bytes gain another FD
_STATUS = const(0x55)
_ID = const(4)
_LENGTH = const(5)
_INSTRUCTION = const(7)
_SHORTEST_REPLY = const(11)


def _crc_table() -> memoryview:
    table = new_words(256)
    for byte in range(256):
        crc = byte << 8
        for _ in range(8):
            crc = (crc << 1 ^ (_POLYNOMIAL if crc & 0x8000 else 0)) & 0xFFFF
        table[byte] = crc
    return table


_CRC_TABLE = _crc_table()


@micropython.viper
def _crc(data: ptr8, start: int, end: int) -> int:
    table = ptr32(_CRC_TABLE)
    crc = 0
    for index in range(start, end):
        crc = (crc << 8 & 0xFFFF) ^ table[crc >> 8 ^ data[index]]
    return crc


class Port(ServoPort):
    ADDRESS_BYTES = 2
    BAUD_RATES = (9600, 57_600, 115_200, 1_000_000, 2_000_000, 3_000_000, 4_000_000, 4_500_000)
    MODEL = 0
    ID = 7
    BAUD_CODE = 8
    REPLY_DELAY = 9
    TORQUE = 64
    POSITION = 132

    @micropython.viper
    def pack(self, out: ptr8, at: int, body: ptr8, size: int) -> int:
        out[at] = out[at + 1] = 0xFF
        out[at + 2] = 0xFD
        out[at + 3] = 0
        out[at + _ID] = body[0]
        end = at + _INSTRUCTION
        recent = 0
        for index in range(1, size):
            out[end] = body[index]
            end += 1
            recent = (recent & 0xFFFF) << 8 | body[index]
            if recent == _HEADER:
                out[end] = 0xFD
                end += 1
        length = end + 2 - at - _INSTRUCTION
        out[at + _LENGTH] = length & 0xFF
        out[at + _LENGTH + 1] = length >> 8
        crc = int(_crc(self._outgoing, at, end))
        out[end] = crc & 0xFF
        out[end + 1] = crc >> 8
        return end + 2

    @micropython.viper
    def unpack(self, data: ptr8, start: int, end: int) -> int:
        reply = ptr8(self.reply)
        for at in range(start, end - _SHORTEST_REPLY + 1):
            if data[at] != 0xFF or data[at + 1] != 0xFF or data[at + 2] != 0xFD or data[at + 3]:
                continue
            length = data[at + _LENGTH] | data[at + _LENGTH + 1] << 8
            crc_at = at + _INSTRUCTION + length - 2
            if data[at + _INSTRUCTION] != _STATUS:
                continue  # the echo of a request
            if length < 4 or length > int(REPLY_BYTES) or crc_at + 2 > end:
                continue
            if int(_crc(self._incoming, at, crc_at)) != data[crc_at] | data[crc_at + 1] << 8:
                continue
            reply[0] = data[at + _ID]
            size = 1
            recent = 0
            for index in range(at + _INSTRUCTION + 1, crc_at):
                if recent != _HEADER:
                    reply[size] = data[index]
                    size += 1
                recent = (recent & 0xFFFF) << 8 | data[index]
            self.reply_size = size - 2
            return crc_at + 2
        return 0
