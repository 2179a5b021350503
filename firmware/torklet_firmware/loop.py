"""The one loop: a tick at each deadline."""

import gc
import json

from torklet_firmware import stats
from torklet_firmware.boards import open_board
from torklet_firmware.robot import Robot
from torklet_protocol.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from torklet_firmware.boards.board import Board

_WRAP_MASK = const(0x3FFFFFFF)
_LONGEST_PAUSE_S = const(4)  # a longer one is counted as this, to keep the kernels in range


def main() -> None:
    """Run the bundle in the current folder until Ctrl-C, then leave the outputs safe."""
    with open("settings.json") as file:
        settings = json.load(file)
    board = open_board(settings["buses"])
    robot = Robot(board, settings)
    del settings
    try:
        robot.start_devices()
        gc.collect()
        board.console.claim()
        run(board, robot)
    finally:
        robot.shut_down()
        board.console.release()


def run(board: "Board", robot: Robot) -> None:
    now_us, sleep_us, add_us, diff_us = board.now_us, board.sleep_us, board.add_us, board.diff_us
    words, rate_hz = robot.stats, robot.rate_hz
    period_us, spare = divmod(1_000_000, rate_hz)  # `spare` / rate_hz µs are carried over
    carried = 0
    due_us = now_us()
    elapsed_ticks = 1
    while True:
        words[stats.TICK_CLOCK_US] = due_us
        robot.tick(elapsed_ticks)

        took_us = diff_us(now_us(), due_us)
        if took_us > words[stats.WORST_TICK_US]:
            words[stats.WORST_TICK_US] = took_us
        elapsed_ticks = 1
        if took_us > period_us:
            # Missed periods are skipped, not caught up on: the tick count stays on the clock.
            stats.count(words, stats.OVERRUNS)
            elapsed_ticks = took_us // (period_us + (spare > 0))
        # Subtracting the span first keeps the sum a small integer.
        words[stats.TICK] = (words[stats.TICK] - _WRAP_MASK + elapsed_ticks - 1) & _WRAP_MASK
        carried += spare * elapsed_ticks
        due_us = add_us(due_us, period_us * elapsed_ticks + carried // rate_hz)
        carried %= rate_hz
        if elapsed_ticks > _LONGEST_PAUSE_S * rate_hz:
            elapsed_ticks = _LONGEST_PAUSE_S * rate_hz

        wait_us = diff_us(due_us, now_us())
        if wait_us > 0:
            sleep_us(wait_us)
