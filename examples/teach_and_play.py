"""Move the limp arm by hand, and have it repeat the motion."""

import sys

import torklet

port = sys.argv[1] if len(sys.argv) > 1 else None

with torklet.connect("pendulum", port) as board:
    # A virtual board has no hand, so start from a height: the arm at least swings down.
    board.arm()
    board.move({"arm": 1.2})
    board.wait(0.5)

    print("Move the arm for three seconds.")
    board.disarm(release=True)
    with board.record("taught.mcap", channels=["arm.position"], rate_hz=50):
        board.wait(3.0)

    print("Let go.")
    board.wait(1.0)
    board.arm()
    with board.record("played.mcap"):
        board.play("taught.mcap")  # it ramps to where the motion began
        while board.busy:
            board.wait(0.1)

table = torklet.read_log("played.mcap").table
print(f"Span: {table['arm.position'].max() - table['arm.position'].min():.3f} rad")
