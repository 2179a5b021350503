"""Keeps Ctrl-C from cutting a step of the simulation in half."""

# `signal` is this, plus a conversion to enums that costs more than a step of the physics.
import _signal as signal  # type: ignore[import-not-found]
import threading


class DeferredInterrupt:
    """Holds one Ctrl-C until the block ends, so that the host can go on to disarm the board."""

    def __enter__(self) -> None:
        self._is_interrupted = False
        self._is_holding = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if self._is_holding:
            signal.signal(signal.SIGINT, self._hold)

    def __exit__(self, error_type: object, *_: object) -> None:
        if self._is_holding:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if self._is_interrupted and error_type is None:
            raise KeyboardInterrupt

    def _hold(self, *_: object) -> None:
        if self._is_interrupted:
            raise KeyboardInterrupt
        self._is_interrupted = True
