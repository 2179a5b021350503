"""`machine.ADC`, at its widest range."""

from . import clock, pipe, wire
from .config import chip, timing
from .pins import Pin, pad_of

_CONVERSION_NS: int = 1000 * timing["adc_us"]


class ADC:
    if chip["port"] == "esp32":
        ATTN_11DB = 3

    def __init__(self, pin: "Pin | int | str", *, atten: int | None = None) -> None:
        if atten is not None and chip["port"] != "esp32":
            raise TypeError("function doesn't take keyword arguments")
        pad = pad_of(pin)
        pad.require("adc")
        self._handle = pad.handle

    def read_u16(self) -> int:
        now_ns = clock.catch_up(0) + _CONVERSION_NS
        clock.wait_until(now_ns)
        pipe.post(now_ns, wire.ADC, self._handle, 0)
        return pipe.exchange()
