"""Things that happen once, stamped with their tick."""

from torklet_firmware.deadline import TICK
from torklet_protocol import messages
from torklet_protocol.viper import micropython, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from torklet_firmware.outbox import Outbox


class Events:
    def __init__(self, outbox: "Outbox", deadline: memoryview) -> None:
        self._outbox = outbox
        self._tick = deadline[TICK:]

    @micropython.viper
    def post(self, event: int, subject: int, value: int):
        """Tell the host, if one is listening. A latched fault is in every status as well."""
        outbox = self._outbox
        if outbox.has_listener:
            fields = ptr32(outbox.fields)
            fields[0] = ptr32(self._tick)[0]
            fields[1] = event
            fields[2] = subject
            fields[3] = value
            outbox.send(messages.EVENT)
