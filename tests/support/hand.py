"""A scripted user, who reads what `calibrate` says, answers it, and moves the simulated robot."""

import math
import re
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
from scipy.spatial.transform import Rotation

import torklet
from tests.support.served import Served
from torklet.bundle.build import build_bundle
from torklet.runs.connection import Connection
from torklet.runs.virtual import open_virtual_port


class Simulated(Served):
    """A board to calibrate in simulated time. Its hardware stays that of the first robot.

    Each connection starts the world afresh.
    """

    def __init__(self, hardware):
        self._hardware = hardware
        self.flashed = []

    def flash(self, robot):
        self.flashed.append((robot, build_bundle(robot)))

    def connect(self):
        port = open_virtual_port(self._hardware, self.flashed[-1][1], seed=0)
        server = SimpleNamespace(port=port, radio_port=None, lock=nullcontext(), board=port.board)
        super().__init__(server, None)
        self.connected = torklet.Board(Connection(port, None))
        return self.connected

    def wait(self, duration_s):
        self.connected.wait(duration_s)


class Hand:
    """`robot` is a `Served` or a `Simulated`. `ends` holds each joint's lowest and highest place.

    `answers` maps a part of a prompt to what is typed instead, or to a function of no arguments
    that gives it. A function that returns None leaves the prompt to the hand.
    """

    def __init__(self, robot, ends=None, answers=None, most_tilt=math.pi, known_degrees=None):
        self.robot = robot
        self.heard = []
        self._ends = ends or {}
        self._answers = answers or {}
        self._most_tilt = most_tilt
        self._known_degrees = known_degrees
        self._random = np.random.default_rng(1)

    @property
    def transcript(self):
        return "\n".join(self.heard)

    def say(self, text):
        self.heard.append(text)
        if re.search("Turn it slowly|directions covered", text):
            self._turn_up(self._any_axis(), settle_s=0)

    def ask(self, prompt):
        self.heard.append(prompt)
        for part, answer in self._answers.items():
            if part in prompt and (typed := answer() if callable(answer) else answer) is not None:
                return typed
        return self._obey(prompt)

    def _obey(self, prompt):
        robot = self.robot
        if "Put the robot down" in prompt:
            self._turn_up([0, 0, 1])
        elif found := re.search(r"Missing: ([+-])([xyz])", prompt):
            self._turn_up(int(f"{found[1]}1") * np.eye(3)["xyz".index(found[2])])
        elif prompt.startswith("Pose"):
            self._turn_up(self._any_axis())
        elif found := re.search(r"limp joint (\S+) .*Enter for (\S+),", prompt):
            robot.move_joint(found[1], math.radians(self._known_degrees or float(found[2])))
            return str(self._known_degrees or "")
        elif found := re.search(r"Move the joint (\S+) a good way", prompt):
            robot.move_joint(found[1], robot.position(found[1]) + 0.4)
        elif found := re.search(r"Hold (\S+) at the (\w+)", prompt):
            robot.move_joint(found[1], self._ends[found[1]][found[2] == "highest"])
        elif found := re.search(r"Let the joint (\S+) rest", prompt):
            robot.move_joint(found[1], 0)
            robot.let_go()
        elif found := re.search(r"Where is (\S+), in degrees", prompt):
            return f"{math.degrees(robot.position(found[1])):.0f}"  # as a protractor reads
        elif found := re.search(r"Did (\S+) move in its positive", prompt):
            return "y" if robot.position(found[1]) > 0 else "n"
        return "y" if "[y/N]" in prompt else ""

    def _any_axis(self):
        return Rotation.random(rng=self._random).apply([0, 0, 1])

    def _turn_up(self, axis, settle_s=1.9):
        """Point that axis of the body upwards, as far as the robot can tilt, at any heading."""
        tilt = Rotation.align_vectors([[0, 0, 1]], [axis])[0]
        if tilt.magnitude() > self._most_tilt:
            tilt **= self._most_tilt / tilt.magnitude()
        heading = Rotation.from_euler("z", self._random.uniform(0, math.tau))
        self.robot.carry_base((heading * tilt).as_quat(scalar_first=True), settle_s=settle_s)
