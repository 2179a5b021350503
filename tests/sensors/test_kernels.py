import pytest

from tests.sensors import kernels_guest
from tests.support.bundles import bundle_of, document, motor, run_script
from tests.support.range_check import range_checked
from torklet_sim.interpreter import find_interpreter
from torklet_sim.loader import write_files

SENSORS = {
    "eye": {"driver": "vl6180x", "bus": "i2c"},
    "tube": {"driver": "mprls", "bus": "i2c", "range_pa": [8e3, 9e3]},
    "raw": {"driver": "analog", "pin": 1, "scale": -1.0, "offset": -650.0},
    "slow": {"driver": "analog", "pin": 2, "filter_hz": 300.0, "max": 1.0, "alarm_after_s": 0.0},
    "stop": {"driver": "digital", "pin": 3, "emergency_stop": True, "normally_closed": True},
}


@pytest.mark.parametrize("wiring", [{}, {"cs": 4}])
def test_drivers_stay_in_32_bits_and_allocate_nothing(tmp_path, monkeypatch, wiring):
    imu = {"driver": "lsm6dsox", "bus": "i2c", "compass": {"driver": "lis3mdl", "bus": "i2c"}}
    joint = motor(sensor={"driver": "potentiometer", "pin": 0}, home=None)
    bundle = bundle_of(document([joint], imu=imu | wiring, sensors=SENSORS))
    write_files(bundle.files, tmp_path)
    monkeypatch.chdir(tmp_path)
    with range_checked() as load:
        checked = kernels_guest.run(load, lambda: None, lambda: None)
    assert checked[:2] == [[-32768, 32767, 1, 2, 3, -4, -32768, 32767, 5], 40000]

    interpreter = find_interpreter(None, print)
    if not interpreter.has_viper:
        pytest.skip("needs a MicroPython with viper")
    package = {"lib/tests/sensors/__init__.py": b""}
    assert run_script(interpreter, bundle, kernels_guest.__name__, package) == checked
