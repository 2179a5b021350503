"""Keeps the trot level and straight. The trot itself is an open-loop trajectory."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PARAMETERS = {
    "level": 1.0,  # rad/s of folding, for each radian of tilt
    "steer": 2.0,  # of a leg's swing that goes sideways, for each radian off course
    "turn": 0.0,  # rad/s, to the left
    "walk": 0.0,  # as it rises past a half, the trot starts; as it falls back, the robot stands
}
CHANNELS = {"off_course": "rad"}

# Each leg's name, and its corner: 1 for front and for left.
LEGS = (("front_left", 1, 1), ("front_right", 1, -1), ("rear_left", -1, 1), ("rear_right", -1, -1))
MOST_FOLD, MOST_SIDEWAYS = 0.15, 0.6
TRIMMING_PER_S, MOST_TRIM_RAD = 0.5, 0.3


def within(value: float, most: float) -> float:
    return max(-most, min(most, value))


class Controller:
    def __init__(self, robot: "Any") -> None:
        self.robot = robot
        self.course: float | None = None
        self.fold_left = self.fold_rear = self.trim_rad = 0.0
        self.walks = False

    def step(self, state: "Any", tick: int, dt: float) -> None:
        params = self.robot.params
        if self.walks != (params["walk"] > 0.5):
            self.walks = not self.walks
            if self.walks:
                self.robot.play("trot")
            else:
                self.robot.stop()
                self.robot.move(dict.fromkeys(self.robot.joints, 0.0))
        if self.course is None or not self.robot.is_playing():
            self.course = state["imu.heading"]
            self.fold_left = self.fold_rear = self.trim_rad = 0.0  # or they would wind up, unused
        self.course += params["turn"] * dt
        off_course = state["imu.heading"] - self.course
        # Crooked horns pull it to one side all the time. The trim learns to steer against that.
        self.trim_rad = within(self.trim_rad + TRIMMING_PER_S * off_course * dt, MOST_TRIM_RAD)
        sideways = within(params["steer"] * (off_course + self.trim_rad), MOST_SIDEWAYS)

        # The high side folds its legs, little by little, so the rocking of a step averages out.
        rate = params["level"] * dt
        self.fold_left = within(self.fold_left + rate * state["imu.roll"], MOST_FOLD)
        self.fold_rear = within(self.fold_rear + rate * state["imu.pitch"], MOST_FOLD)

        corrections = {}
        for leg, front, left in LEGS:
            # The hip makes up half of the knee's turn, which keeps the foot beneath it.
            fold = left * self.fold_left - front * self.fold_rear
            corrections[leg + "_knee"], corrections[leg + "_hip"] = -fold, fold / 2
            # Front and rear feet push opposite ways as they swing back, which turns the body.
            swing = state[leg + "_hip.target"] + state[leg + "_knee.target"] / 2
            corrections[leg + "_roll"] = front * sideways * swing
        self.robot.correct(corrections)
        self.robot.log(off_course=off_course)
