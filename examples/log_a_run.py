"""Play a trajectory and log it. Give a port to use a real board: log_a_run.py /dev/ttyUSB0"""

import sys

import torklet

port = sys.argv[1] if len(sys.argv) > 1 else None

with torklet.connect("pendulum", port) as board, board.record("sine.mcap"):
    board.arm()
    board.play("sine")
    board.wait(2.0)

table = torklet.read_log("sine.mcap").table
error = table["arm.position"] - table["arm.target"]
print(f"RMS error: {(error**2).mean() ** 0.5:.4f} rad")
