import numpy as np

PARAMETERS = {"mass_kg": 0.0}
SENDS = {"weight": 1}


class Controller:
    def __init__(self, robot):
        self.robot = robot

    def step(self, state, tick, dt):
        lever_m = 0.2 * np.sin(state["arm.position"])
        self.robot.send(weight=9.81 * self.robot.params["mass_kg"] * lever_m)
