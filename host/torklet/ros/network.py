"""Which DDS domain to join, and how far it reaches."""

import os
import socket
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from torklet.errors import InputError

LOOPBACK = "127.0.0.1"
CAN_CONFINE = sys.platform == "linux"

_LAST_DOMAIN = 232  # beyond it, the ports' numbers overflow
# Without multicast, participants find each other by trying the ports of each index in turn.
# Cyclone still sends itself one multicast packet as it starts. No setting turns that test off.
_LOOPBACK_ONLY = f"""\
<CycloneDDS><Domain id="any">
  <General>
    <Interfaces><NetworkInterface address="{LOOPBACK}" multicast="false"/></Interfaces>
    <AllowMulticast>false</AllowMulticast>
  </General>
  <Discovery>
    <ParticipantIndex>auto</ParticipantIndex>
    <MaxAutoParticipantIndex>32</MaxAutoParticipantIndex>
    <Peers><Peer address="{LOOPBACK}"/></Peers>
  </Discovery>
</Domain></CycloneDDS>"""


def domain_id() -> int:
    text = os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"
    if not (text.isdecimal() and len(text) < 10 and int(text) <= _LAST_DOMAIN):
        raise InputError(
            f"ROS_DOMAIN_ID is {text!r}. Set it from 0 to {_LAST_DOMAIN}, or unset it."
        )
    return int(text)


def configuration(network: bool) -> str:
    """Cyclone reads no CYCLONEDDS_URI of its own accord, once it is given a configuration."""
    if not network:
        return _LOOPBACK_ONLY
    own = os.environ.get("CYCLONEDDS_URI", "")
    if not own.isascii():
        raise InputError("CYCLONEDDS_URI must be ASCII. Rename the file that it names.")
    return own or "<CycloneDDS/>"


@contextmanager
def confining_new_sockets() -> Iterator[None]:
    """Cyclone listens on every interface, whichever one it is told to use, and has no setting.

    On Linux, a UDP socket that is connected to port 0 of an address hears only that address.
    """
    earlier = _sockets()
    yield
    for descriptor, _ in _sockets() - earlier:
        with socket.socket(fileno=os.dup(descriptor)) as made:
            is_udp = (made.family, made.type) == (socket.AF_INET, socket.SOCK_DGRAM)
            if is_udp and made.getsockname()[0] != LOOPBACK:
                made.connect((LOOPBACK, 0))


def _sockets() -> set[tuple[int, int]]:
    """Descriptors and their inodes."""
    found = set()
    for path in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):  # the listing's own
            if stat.S_ISSOCK((status := path.stat()).st_mode):
                found.add((int(path.name), status.st_ino))
    return found
