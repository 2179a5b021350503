"""Things that happen once, stamped with their tick."""

from torklet_firmware.deadline import TICK
from torklet_protocol import messages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from torklet_firmware.outbox import Outbox


class Events:
    def __init__(self, outbox: "Outbox", deadline: memoryview) -> None:
        self._outbox = outbox
        self._deadline = deadline

    def post(self, event: int, subject: int = 0, value: int = 0) -> None:
        """Tell the host, if one is listening. A latched fault is in every status as well."""
        outbox = self._outbox
        if outbox.has_listener:
            outbox.fields[0] = self._deadline[TICK]
            outbox.fields[1] = event
            outbox.fields[2] = subject
            outbox.fields[3] = value
            outbox.send(messages.EVENT)
