"""ROS 2's messages as DDS types, made from the definitions that rosbags carries."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from cyclonedds.idl import make_idl_struct
from cyclonedds.idl import types as idl
from rosbags.interfaces import Nodetype

from torklet.logs.rosbag import STORE


def _arrays_to_lists(message: Any) -> None:
    """Cyclone's encoder tests a sequence's truth, which is no test of an array's length."""
    for field, value in vars(message).items():
        if isinstance(value, np.ndarray):
            setattr(message, field, value.tolist())


class _Types(dict[str, Any]):
    """By ROS's names. DDS knows sensor_msgs/msg/Imu as sensor_msgs::msg::dds_::Imu_."""

    def __missing__(self, name: str) -> Any:
        package, kind, short = name.split("/")
        fields = {field: self._member(shape) for field, shape in STORE.fielddefs[name][1]}
        dds_name = f"{package}::{kind}::dds_::{short}_"
        struct: Any = make_idl_struct(short, dds_name, fields, dataclassify=False)
        struct.__post_init__ = _arrays_to_lists  # not by a base class, which DDS would announce
        self[name] = dataclass(struct)
        return self[name]

    def _member(self, shape: Any) -> Any:
        kinds: Any = idl
        match shape:
            case Nodetype.NAME, name:
                return self[name]
            case Nodetype.ARRAY, (element, length):
                return kinds.array[self._member(element), length]
            case Nodetype.SEQUENCE, (element, _):
                return kinds.sequence[self._member(element)]
        primitive = shape[1][0]
        return str if primitive == "string" else getattr(idl, primitive)


TYPES = _Types()


def type_hash(name: str) -> bytes:
    """ROS 2 since Iron looks for this in an endpoint's user data, and warns without it."""
    return f"typehash={STORE.hash_rihs01(name)};".encode()
