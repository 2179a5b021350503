import sys
from array import array

import pytest

import torklet_firmware.attitude
from tests.support.range_check import RangeError, range_checked

KERNEL = """\
from torklet_protocol.viper import const, micropython, ptr8, ptr32
_BIG = const(1 << 29)
@micropython.viper
def kernel(words: ptr32, data: ptr8, n: int) -> int:
    {}
    return 0
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(statement, n):
        (tmp_path / "planted").mkdir()
        (tmp_path / "planted/__init__.py").write_text("from .inner import kernel")
        (tmp_path / "planted/inner.py").write_text(KERNEL.format(statement))
        monkeypatch.syspath_prepend(tmp_path)
        words = array("i", [2**31 - 1, -(2**31), 5])
        with range_checked(["planted"]) as load:
            load("planted").kernel(words, bytearray(2), n)
        return words

    return run


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("n = n * 65536 * 16384 >> 20", "leaves 32 bits"),
        ("words[0] += n", "leaves 32 bits"),
        ("n <<= 30", "leaves 32 bits"),
        ("n = -words[1]", "leaves 32 bits"),
        ("n = n >> 32", "shift by 32"),
        ("n = 1 << n - 3", "shift by -1"),
        ("n = words[n + 1]", "index 3"),
        ("words[1 - n] = 0", "index -1"),
        ("data[0] = n << 7", "does not fit a ptr8"),
        ("data[1] -= n", "does not fit a ptr8"),
        ("n &= 0x40000000", "would allocate"),
        ("n &= _BIG * 2", "would allocate"),
        ("return words[0]", "would allocate"),
        ("str(words[0])", "would allocate"),
    ],
)
def test_catches_with_file_and_line(run, statement, message):
    with pytest.raises(RangeError, match=rf"inner\.py:5: .*{message}"):
        run(statement, 2)


def test_catches_a_large_argument(run):
    with pytest.raises(RangeError, match=r"inner\.py:4: .*would allocate"):
        run("pass", 2**30)


def test_leaves_sound_code_alone(run):
    assert run("words[n] += (words[0] >> 30) + ((1 << 30) - 1)", 2)[2] == 5 + 2**30


def test_checked_modules_are_private_copies():
    with range_checked() as load:
        checked = load("torklet_firmware.attitude")
    assert sys.modules["torklet_firmware.attitude"] is torklet_firmware.attitude is not checked
    assert torklet_firmware.attitude.geometry.length(2**31, 0, 0) > 0
    with pytest.raises(RangeError):
        checked.tilt.length(2**31, 0, 0)
