"""Work set-points out on the host, and stream them at 50 Hz."""

import math
import sys

import torklet

port = sys.argv[1] if len(sys.argv) > 1 else None

with torklet.connect("pendulum", port) as board:
    board.arm()
    start_s, highest = board.time_s, 0.0
    while (t := board.time_s - start_s) < 2.0:
        position, velocity = (
            0.3 * (1 - math.cos(math.pi * t)),
            0.3 * math.pi * math.sin(math.pi * t),
        )
        board.stream({"arm": position}, velocity={"arm": velocity})
        board.wait(0.02)
        highest = max(highest, board.read()["arm.position"])
    board.stop()  # a stream that just ends is a fault
    print(f"Highest: {highest:.3f} rad")
