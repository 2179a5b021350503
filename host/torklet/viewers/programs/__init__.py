"""The viewers' own processes. Each is given a folder, through which the run feeds it."""

import os
import threading


def end_with_parent() -> None:
    """The parent holds our standard input open, so its end shows even if it was killed."""

    def watch() -> None:
        os.read(0, 1)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
