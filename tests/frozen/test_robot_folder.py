import math
import tomllib

import pytest

from torklet import InputError, load_robot, simulate
from torklet.capture.stored import dump_settings


def leaves(table, path=()):
    for key, value in table.items():
        if isinstance(value, dict):
            yield from leaves(value, (*path, key))
        else:
            yield (*path, key), value


def test_every_setting_is_read_as_it_was_written(samples):
    written = tomllib.loads((samples / "arm" / "robot.toml").read_text(encoding="utf-8"))
    read = dump_settings(load_robot(samples / "arm").settings)
    assert dict(leaves(read)) == dict(leaves(written))


def test_every_file_still_plays_its_part(samples):
    log = simulate(samples / "arm")
    table = log.table
    assert [event.text for event in log.events if event.kind == "fault"] == []
    assert table["arm.target"].max() == pytest.approx(math.radians(20), abs=0.01)
    assert (table["truth.arm.position"] - table["arm.target"]).abs().max() < 0.1
    assert table["controller.error"].abs().max() > 0  # which waits for host_controller.py
    assert table["sensors.air.temperature"].iloc[-1] == 21.5
    assert table["truth.height"].max() == pytest.approx(0.3 - 0.2 * math.cos(0.35), abs=0.005)
    at_rest = table[["imu.ax", "imu.ay", "imu.az"]].tail(20).mean()
    assert list(at_rest) == pytest.approx([0, 0, 9.81], abs=0.05)  # by its calibration


def test_a_later_format_asks_for_an_upgrade_whatever_else_is_new(samples):
    path = samples / "arm" / "robot.toml"
    path.write_bytes(path.read_bytes().replace(b"format = 1", b"format = 9\nnovelty = true"))
    (samples / "arm" / "controller.py").write_text("def control(robot): ...")
    with pytest.raises(InputError, match=r"format 9.*Upgrade Torklet"):
        load_robot(path)
