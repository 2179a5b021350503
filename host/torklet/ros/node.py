"""A DDS participant whose topics have ROS 2's names, types and default quality of service."""

from contextlib import nullcontext
from typing import Any

from cyclonedds.core import DDSException
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.pub import DataWriter
from cyclonedds.qos import Policy, Qos
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic as DdsTopic

from torklet.errors import InputError, TorkletError
from torklet.logs.ros_messages import Topic
from torklet.ros.network import CAN_CONFINE, configuration, confining_new_sockets
from torklet.ros.types import TYPES, type_hash

_DEPTH = 10
_LONGEST_WRITE_NS = 1_000_000  # a subscriber that is stuck must not hold up the heartbeat


class Node:
    def __init__(self, domain: int, *, network: bool = False) -> None:
        try:
            with confining_new_sockets() if CAN_CONFINE and not network else nullcontext():
                self._domain = Domain(domain, configuration(network))
            self._participant = DomainParticipant(domain)
        except (DDSException, OSError) as error:
            fix = "Check CYCLONEDDS_URI." if network else "Try another ROS_DOMAIN_ID."
            raise TorkletError(f"Cannot join DDS domain {domain}: {error}. {fix}") from None
        self._writers: dict[Topic, Any] = {}
        self._readers: dict[Topic, Any] = {}

    def advertise(self, topic: Topic) -> None:
        self._writers[topic] = DataWriter(self._participant, *self._endpoint(topic))

    def subscribe(self, topic: Topic) -> None:
        self._readers[topic] = DataReader(self._participant, *self._endpoint(topic))

    def publish(self, topic: Topic, message: Any) -> None:
        try:
            self._writers[topic].write(message)
        except DDSException as error:
            if error.code != DDSException.DDS_RETCODE_TIMEOUT:
                raise TorkletError(f"Cannot publish on {topic.name}: {error}") from None

    def take(self, topic: Topic) -> Any:
        """The oldest message that is waiting, or None."""
        try:
            samples = self._readers[topic].take()
        except Exception:  # the decoder raises whatever the bytes lead it to
            raise InputError(f"Its bytes are not a {topic.type_name}.") from None
        # A publisher that leaves is reported as a sample without data.
        return samples[0] if samples and samples[0].sample_info.valid_data else None

    def _endpoint(self, topic: Topic) -> tuple[Any, Qos]:
        qos = Qos(
            Policy.Reliability.Reliable(_LONGEST_WRITE_NS),
            Policy.Durability.Volatile,  # so that no command from before the start is obeyed
            Policy.History.KeepLast(_DEPTH),
            Policy.DataRepresentation(use_cdrv0_representation=True),
            Policy.Userdata(type_hash(topic.type_name)),
        )
        return DdsTopic(self._participant, f"rt{topic.name}", TYPES[topic.type_name]), qos
