"""What the user of `torklet board` can type there, to handle the robot."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from torklet.errors import InputError
from torklet.terminal import complain, say

if TYPE_CHECKING:
    from torklet.robot.folder import Robot
    from torklet_sim.server import Server

HELP = (
    "Type `stand` to stand it up, `lift [SIDE]` to hold it in the air, `tumble` to turn it every"
    " way, `move JOINT DEGREES` to move a limp joint, `release` to let go, or `switch [NAME]` to"
    " flip a switch."
)

_POLL_S = 0.02
_BACKGROUND_POLL_S = 0.5
_LONGEST_LINE_BYTES = 1024


def listen(server: "Server", robot: "Robot") -> None:
    """Obey the lines of standard input, one after another, in a thread of their own."""
    if hasattr(signal, "SIGTTIN"):  # or reading would stop a job in the background
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)

    def obey_all() -> None:
        for line in _typed_lines():
            try:
                if line.split():
                    say(obey(server, robot, line), flush=True)
            except InputError as error:
                complain(str(error))

    threading.Thread(target=obey_all, daemon=True).start()


def obey(server: "Server", robot: "Robot", line: str) -> str:
    """Returns once it is done, with the answer."""
    from torklet.runs.by_hand import SWITCH_S, flip_switch, joint_place, lift, move_joint, tumble

    board, moved = server.board, ""
    with server.lock:
        match line.split():
            case ["stand"]:
                takes_s = board.hand.stand_up()
                answer = "It stands, and is held until it is next armed."
            case ["lift", *sides]:
                takes_s = lift(board, robot, "".join(sides).lower() or "+z")
                answer = "It is held in the air, until you type `stand`."
            case ["tumble"]:
                takes_s = tumble(board, robot)
                answer = "It is being turned every way, until you type `lift` or `stand`."
            case ["move", moved, place]:
                takes_s = move_joint(board, robot, moved, place)
            case ["release"]:
                board.hand.let_go()
                takes_s, answer = 0, "It is let go."
            case ["switch", *names] if len(names) < 2:
                takes_s, answer = SWITCH_S, flip_switch(board, robot, next(iter(names), None))
            case _:
                raise InputError(f"{line.strip()[:40]!r} is no command. {HELP}")
        end_s = board.now_s + takes_s
    while board.now_s < end_s:
        time.sleep(_POLL_S)
    with server.lock:
        return joint_place(board, robot, moved) if moved else answer


def _typed_lines() -> Iterator[str]:
    """Not through `sys.stdin`, whose lock a waiting thread would hold when Python exits."""
    pending = b""
    while True:
        try:
            data = os.read(0, _LONGEST_LINE_BYTES)
        except OSError:
            if not os.isatty(0):
                return
            time.sleep(_BACKGROUND_POLL_S)  # until the job is in the foreground
            continue
        *lines, pending = (pending[:_LONGEST_LINE_BYTES] + (data or b"\n")).split(b"\n")
        yield from (line.decode(errors="replace") for line in lines)
        if not data:
            return
