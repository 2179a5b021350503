"""Writes a table as a ROS 2 bag of JointState and Imu messages."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from torklet.errors import InputError
from torklet.logs.format import joint_names

_JOINT_STATE, _IMU = "sensor_msgs/msg/JointState", "sensor_msgs/msg/Imu"
_JOINT_FIELDS = ("position", "velocity", "effort")
_IMU_COLUMNS = [f"imu.{it}" for it in ("qx", "qy", "qz", "qw", "gx", "gy", "gz", "ax", "ay", "az")]
_LATEST_STAMP_S = 2**31 - 1
_UNKNOWN_COVARIANCE = np.zeros(9)
_NO_SUCH_READING = np.r_[-1.0, np.zeros(8)]  # as Imu.msg asks

_STORE = get_typestore(Stores.ROS2_HUMBLE)  # these messages are the same in later releases
_TYPES: Any = _STORE.types

Stamped = Iterator[tuple[int, Any]]  # nanoseconds and message


def write_bag(pieces: Iterable[pd.DataFrame], folder: Path, units: dict[str, str]) -> None:
    pieces = iter(pieces)
    first = next(pieces)
    names = [str(it) for it in first.select_dtypes("number") if not it.startswith("truth.")]
    joints = {joint: _sources(joint, names, units) for joint in joint_names(names)}
    has_imu = any(name in names for name in _IMU_COLUMNS)
    if not joints and not has_imu:
        raise InputError(
            "A bag needs columns such as arm.position or imu.gx, and there are none."
            " Name them, as with --column arm.position=OLD."
        )
    with Writer(folder, version=8) as bag:  # Humble cannot read version 9
        if joints:
            joint_topic = bag.add_connection("/joint_states", _JOINT_STATE, typestore=_STORE)
        if has_imu:
            imu_topic = bag.add_connection("/imu", _IMU, typestore=_STORE)
        for piece in chain([first], pieces):
            if not piece["t"].between(0, _LATEST_STAMP_S).all():
                raise InputError("A bag's times run from 0 to 2e9 s. Shift t, or give --rate HZ.")
            for at_ns, message in _joint_states(piece, joints) if joints else ():
                bag.write(joint_topic, at_ns, _STORE.serialize_cdr(message, _JOINT_STATE))
            for at_ns, message in _imu_messages(piece) if has_imu else ():
                bag.write(imu_topic, at_ns, _STORE.serialize_cdr(message, _IMU))


def _sources(joint: str, names: list[str], units: dict[str, str]) -> list[str]:
    """The columns for a joint's fields. One that has no sensor is taken to be at its target."""
    columns = [f"{joint}.{field}" for field in _JOINT_FIELDS]
    target = f"{joint}.target"
    if columns[0] not in names and not units.get(target, "").endswith("/s"):
        columns[0] = target
    return columns


def _joint_states(piece: pd.DataFrame, joints: dict[str, list[str]]) -> Stamped:
    by_field = [name for field in zip(*joints.values(), strict=True) for name in field]
    is_given = [any(it in piece for it in field) for field in zip(*joints.values(), strict=True)]
    for at_ns, row in _filled_rows(piece, by_field):
        fields = zip(row.reshape(len(_JOINT_FIELDS), -1), is_given, strict=True)
        arrays = [values if given else values[:0] for values, given in fields]
        yield at_ns, _TYPES[_JOINT_STATE](_header(at_ns, ""), list(joints), *arrays)


def _imu_messages(piece: pd.DataFrame) -> Stamped:
    kinds = [_TYPES[f"geometry_msgs/msg/{it}"] for it in ("Quaternion", "Vector3", "Vector3")]
    for at_ns, row in _filled_rows(piece, _IMU_COLUMNS):
        fields = []
        for kind, values in zip(kinds, (row[:4], row[4:7], row[7:]), strict=True):
            if np.isnan(values).any():
                fields += [kind(*np.zeros_like(values)), _NO_SUCH_READING]
            else:
                fields += [kind(*values), _UNKNOWN_COVARIANCE]
        yield at_ns, _TYPES[_IMU](_header(at_ns, "imu"), *fields)


def _filled_rows(
    piece: pd.DataFrame, columns: Sequence[str]
) -> Iterator[tuple[int, NDArray[np.float64]]]:
    """A row whose frame was lost gives no message."""
    rows = np.ascontiguousarray(piece.reindex(columns=columns).to_numpy(float))
    filled = ~np.isnan(rows).all(axis=1)
    times_ns = np.rint(piece["t"].to_numpy()[filled] * 1e9).astype(np.int64)
    return zip(times_ns.tolist(), rows[filled], strict=True)


def _header(at_ns: int, frame: str) -> Any:
    stamp = _TYPES["builtin_interfaces/msg/Time"](*divmod(at_ns, 10**9))
    return _TYPES["std_msgs/msg/Header"](stamp, frame)
