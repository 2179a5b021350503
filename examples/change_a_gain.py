"""Try gains on a moving joint, without flashing again."""

import sys

import torklet

port = sys.argv[1] if len(sys.argv) > 1 else None

with torklet.connect("pendulum", port) as board:
    board.arm()
    board.play("sine")
    for kp in (1.0, 12.0):
        board.set("joints.arm.kp", kp)
        board.wait(0.3)
        errors = []
        for _ in range(50):
            board.wait(0.02)
            now = board.read()
            errors.append(abs(now["arm.position"] - now["arm.target"]))
        print(f"kp = {kp:g}, worst error: {max(errors):.4f} rad")
