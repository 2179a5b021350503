"""The gyro and accelerometer of the MPU-6050, 6500 and 9250, on I2C."""

from torklet_firmware import imu
from torklet_firmware.drivers.words import unpack_axes
from torklet_protocol.viper import const, micropython, new_bytes, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torklet_firmware.boards.board import Board
    from torklet_firmware.memory import Memory

_SAMPLE_DIVIDER = const(0x19)
_LOW_PASS = const(0x1A)
_GYRO_RANGE = const(0x1B)
_ACCEL_RANGE = const(0x1C)
_ACCEL_LOW_PASS = const(0x1D)  # not on the 6050
_PIN_CONFIGURATION = const(0x37)
_SAMPLES = const(0x3B)  # ax ay az, temperature, gx gy gz
_POWER = const(0x6B)
_WHO_AM_I = const(0x75)

_GYRO_AT = const(8)
_RESET = const(0x80)
_AWAKE_ON_GYRO_CLOCK = const(0x01)
_BYPASS = const(0x02)  # puts the 9250's compass on our bus
_MPU_6050 = const(0x68)
# What is sold under these names: the 6500, 9250, 9255, 6515 and 6880, the ICM-20689, 20608 and
# 20602 (ids as in Linux's driver), and two clones that no maker owns to.
_KNOWN_IDS = (_MPU_6050, 0x70, 0x71, 0x73, 0x74, 0x78, 0x98, 0xAF, 0x12, 0x72, 0x75)


class Driver:
    def __init__(self, board: "Board", memory: "Memory", settings: "dict[str, Any]") -> None:
        part = settings["parts"][0]
        i2c, address = board.bus(part["bus"]), part["address"]

        def write(register: int, value: int) -> None:
            i2c.writeto_mem(address, register, bytes([value]))

        board.sleep_ms(100)  # its start-up time, should we be the quicker to boot
        chip_id = i2c.readfrom_mem(address, _WHO_AM_I, 1)[0]
        if chip_id not in _KNOWN_IDS:
            board.warn(f"{part['key']} has the unknown chip id {chip_id:#04x}; trying it as is")
        write(_POWER, _RESET)
        board.sleep_ms(100)
        write(_POWER, _AWAKE_ON_GYRO_CLOCK)
        write(_SAMPLE_DIVIDER, 0)  # 1 kHz, so that a sample is never more than 1 ms old
        write(_LOW_PASS, part["low_pass_code"])
        write(_GYRO_RANGE, part["gyro_code"] << 3)
        write(_ACCEL_RANGE, part["accel_code"] << 3)
        if chip_id != _MPU_6050:
            write(_ACCEL_LOW_PASS, part["low_pass_code"])
        write(_PIN_CONFIGURATION, _BYPASS)
        board.sleep_ms(50)  # the gyro settles; the filter takes its pose from the first sample

        data = new_bytes(14)
        self._accel_data = data[:6]
        self._gyro_data = data[_GYRO_AT:]
        self._has_accel = False
        raw = memory["imu_raw"]
        self._parts = (i2c.readfrom_mem_into, address, part["in_steps"], data)
        self._unpack_parts = (unpack_axes, raw, imu.ACCEL, imu.GYRO, imu.FRESH)

    @micropython.viper
    def sense(self) -> bool:
        read, address, in_steps, data = self._parts
        if not in_steps:
            read(address, _SAMPLES, data)
        elif self._has_accel:
            self._has_accel = False
            read(address, _SAMPLES + _GYRO_AT, self._gyro_data)
        else:
            read(address, _SAMPLES, self._accel_data)
            self._has_accel = True
            return True
        unpack, raw, accel, gyro, fresh = self._unpack_parts
        unpack(data, 0, 0, raw, accel)
        unpack(data, _GYRO_AT, 0, raw, gyro)
        ptr32(raw)[int(fresh)] = 1
        return False
