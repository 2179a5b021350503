"""Follows the tutorials word for word, with `torklet board` standing in for the board."""

import re
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pandas as pd
import pytest
from typer.testing import CliRunner

import torklet
from tests.manual.pages import PAGES
from torklet.cli import app

pytestmark = pytest.mark.slow

IN_THIS_PROCESS = ("new", "check", "sim", "flash", "run", "log")  # which spares their imports


class Student(ExitStack):
    """Works in the current folder. Leaving its `with` block ends what it left running."""

    def __init__(self, page):
        super().__init__()
        self.page, self.printed, self.failed = page, "", []

    def follow(self):
        for example in self.page.examples:
            if example.language == "sh":
                for words in example.commands():
                    self._run(words)
            elif example.language == "text":
                for line in example.text.splitlines():
                    self._tell_the_board(line)
            else:
                self._edit(example)

    def read(self, pattern):
        return float(re.search(pattern, self.printed)[1])

    def _edit(self, example):
        """The file that the page named last. A fragment goes where its first words are."""
        before = "\n".join(self.page.text.splitlines()[: example.line])
        path, text = Path(re.findall(r"`([\w/]+\.(?:py|toml|xml))`", before)[-1]), example.text
        if example.language != "python":
            start = re.escape(" ".join(text.splitlines()[0].split()[:2]))
            text, count = re.subn(f"{start}.*\n", text, path.read_text(encoding="utf-8"))
            assert count == 1
        path.write_text(text, encoding="utf-8")

    def _start(self, words):
        arguments = words[1:] if words[0] == "python" else ["-m", *words]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = subprocess.Popen([sys.executable, "-u", *arguments], text=True, **pipes)
        self.enter_context(process)
        self.callback(process.terminate)
        return process

    def _run(self, words):
        if words[1] == "board":
            self._board = self._start(words)
            assert any("stand" in line for line in self._board.stdout)
            return
        if words[1] in IN_THIS_PROCESS:
            done = CliRunner().invoke(app, words[1:], catch_exceptions=False)
            output, status = done.output, done.exit_code
        else:
            output, status = self._run_apart(words)
        self.printed += output
        if status:
            self.failed.append(" ".join(words))

    def _run_apart(self, words):
        process = self._start([*words, "--no-browser"] if words[1] == "cockpit" else words)
        if words[1] == "cockpit":
            url = next(it[0] for line in process.stdout if (it := re.search(r"http://\S+", line)))
            with build_opener(ProxyHandler({})).open(url) as page:
                assert b"Arm" in page.read()
            process.send_signal(signal.SIGINT)
        elif words[1] == "calibrate":
            self._answer(process)
        return process.communicate()[0], process.returncode

    def _tell_the_board(self, line):
        print(line, file=self._board.stdin, flush=True)
        self.printed += self._board.stdout.readline()

    def _answer(self, process):
        asked = ""
        while letter := process.stdout.read(1):
            asked += letter
            if asked.endswith(("to skip] ", "[y/N] ")):
                if "the joint left can turn freely" in asked:
                    self._tell_the_board("lift")
                elif wheel := re.search(r"Move the joint (\w+)", asked):
                    self._tell_the_board(f"move {wheel[1]} 90")
                answer = "s" if "Accelerometer" in asked else "y" if "nudge" in asked else ""
                print(answer, file=process.stdin, flush=True)
                self.printed, asked = self.printed + asked, ""
        self.printed += asked


@pytest.fixture
def follow(tmp_path, monkeypatch):
    def follow_page(name):
        with Student(PAGES[name]) as student:
            student.follow()
        print(student.printed)
        return student

    monkeypatch.chdir(tmp_path)
    return follow_page


def test_the_balancer_is_tuned_tested_flashed_and_driven(follow):
    student = follow("docs/tutorial.md")

    assert student.failed == ["torklet sim mybot --set params.rate_gain=0.01"]
    assert student.read(r"travel +(\S+) m") == pytest.approx(2.7, abs=0.1)
    assert "gyro_bias" in Path("mybot/robot.toml").read_text(encoding="utf-8")
    assert "joints.right.sensor.reversed: false -> true" in student.printed
    assert student.printed.count("Pushed forwards it went +") == 2
    assert "4 passed" in student.printed

    rows = re.findall(r"^\| (?:`pitch_gain` )?\d\.\d \|(.*)", student.page.text, re.MULTILINE)
    promised = list(map(float, re.findall(r"[\d.]+", "".join(rows))))
    swept = pd.read_csv("mybot-sweep.csv")["speed_error_m_s"]
    assert list(swept) == pytest.approx(promised, rel=0.2, abs=0.01)

    assert torklet.read_log("first.mcap").table["imu.pitch"].abs().max() < 0.15
    drive = torklet.read_log("drive.mcap").table.dropna(subset="controller.speed")
    assert drive["controller.speed"].tail(50).mean() == pytest.approx(0.3, abs=0.08)
    assert 0.5 < student.read(r"turned by (\S+) rad") < 2  # a busy PC slows the board down
    assert (torklet.read_log("last.mcap").table["state"] == "armed").any()


def test_the_arm_follows_better_at_each_step(follow):
    student = follow("docs/tutorial/arm.md")

    assert student.failed == []
    errors = re.findall(r"([\d.]+) rad RMS", student.printed)
    first, stiffer, with_friction, without = map(float, errors)
    assert first == pytest.approx(0.017, abs=0.002)
    assert stiffer == pytest.approx(first / 3, rel=0.3)
    assert 1 - with_friction / without == pytest.approx(1 / 6, abs=0.06)
    assert "3 passed" in student.printed
