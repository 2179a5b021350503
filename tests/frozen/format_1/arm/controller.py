PARAMETERS = {"gain": 0.0}
CHANNELS = {"error": "rad"}


class Controller:
    def __init__(self, robot):
        self.robot = robot

    def step(self, state, tick, dt):
        weight = self.robot.params["gain"] * self.robot.received["weight"]
        self.robot.correct(feedforward={"arm": weight})
        self.robot.log(error=state["arm.target"] - state["arm.position"])
