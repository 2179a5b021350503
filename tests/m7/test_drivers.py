"""The drivers that the scenes lack, on the inputs that their own tests have for them."""

import json
import struct

import pytest
from moteus.fdcanusb_device import _append_checksum

from tests.drives import soak_guest
from tests.drives.robots import esc_joint, rail_robot, uarts
from tests.sensors import kernels_guest
from tests.sensors.test_kernels import SENSORS
from tests.servos.rig import Line, servo
from tests.support.bundles import bundle_of, document, motor
from torklet.bundle.build import build_bundle
from torklet_firmware.memory import Memory
from torklet_sim.loader import write_files


def load(module):
    return __import__(module, fromlist=["*"])


def ran(emulator, *drivers):
    return all(any(f".{driver}." in name for name in emulator.executed) for driver in drivers)


def test_sensors(emulator, tmp_path, monkeypatch):
    """tests/sensors compares CPython with the PC's MicroPython."""
    imu = {"driver": "lsm6dsox", "bus": "i2c", "compass": {"driver": "lis3mdl", "bus": "i2c"}}
    joint = motor(sensor={"driver": "potentiometer", "pin": 0}, home=None)
    write_files(bundle_of(document([joint], imu=imu, sensors=SENSORS)).files, tmp_path)
    monkeypatch.chdir(tmp_path)
    expected = kernels_guest.run(load, bool, bool)
    with emulator.running():
        assert kernels_guest.run(load, bool, bool) == expected
    assert ran(emulator, "lsm6dsox", "lis3mdl", "potentiometer", "vl6180x", "mprls", "analog")


@pytest.mark.slow
def test_drives(agreed_result, emulator):
    rail = rail_robot(max_acceleration=125.0, joint={"max_speed": 1.25})["joints"]["rail"]
    esc = esc_joint(0, peak_torque=4000.0, reversed=True, joint={"control": "velocity"})
    bundle = bundle_of(document([esc, rail], buses=uarts(1), rate_hz=500))
    payload = b"\x2f\x01" + struct.pack("<3f", -511.9, 0, -1e9) + bytes.fromhex("21000a210f00")
    reply = _append_checksum(b"rcv 100 " + payload.hex().encode()).decode() + "\r\n"
    agreed_result(bundle, soak_guest, reply=reply, ticks=300)
    assert ran(emulator, "a4988", "moteus", "moteus_text")


@pytest.mark.parametrize("driver", ["dynamixel", "feetech"])
def test_bus_servos_against_their_models(emulator, tmp_path, driver):
    """The models need MuJoCo, so this leaves out the PC's MicroPython."""

    def run(folder):
        folder.mkdir()
        line = Line(folder, {"a": servo(1, driver)})
        files = build_bundle(line.robot).files
        settings = json.loads(files["settings.json"])
        memory = Memory(memoryview(bytearray(files["memory.bin"])).cast("i"), settings["blocks"])
        [device] = settings["devices"]
        servos = load(device["module"]).Driver(line, memory, device)
        memory["power"][0] = 1
        for target in [2**28 - 1] * 8 + [-(2**28)] * 8 + [12_345] * 8:
            memory["target"][0] = target
            servos.sense()
            servos.drive()
            line.sleep_ms(10)
        return line.sent, list(memory.words)

    expected = run(tmp_path / "cpython")
    with emulator.running():
        assert run(tmp_path / "m7") == expected
    assert ran(emulator, f"{driver}_port", "servo_bus_port", "servo_bus")
