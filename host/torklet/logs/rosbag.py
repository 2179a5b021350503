"""Writes a table as a ROS 2 bag of JointState and Imu messages."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from torklet.errors import InputError
from torklet.logs.ros_messages import Translator

_LATEST_STAMP_S = 2**31 - 1

STORE = get_typestore(Stores.ROS2_HUMBLE)  # these messages are the same in later releases


def write_bag(pieces: Iterable[pd.DataFrame], folder: Path, units: dict[str, str]) -> None:
    pieces = iter(pieces)
    first = next(pieces)
    names = [str(it) for it in first.select_dtypes("number") if not it.startswith("truth.")]
    translator = Translator(names, units, STORE.types)
    if not translator.topics:
        raise InputError(
            "A bag needs columns such as arm.position or imu.gx, and there are none."
            " Name them, as with --column arm.position=OLD."
        )
    with Writer(folder, version=8) as bag:  # Humble cannot read version 9
        connections = {it: bag.add_connection(*it, typestore=STORE) for it in translator.topics}
        for piece in chain([first], pieces):
            if not piece["t"].between(0, _LATEST_STAMP_S).all():
                raise InputError("A bag's times run from 0 to 2e9 s. Shift t, or give --rate HZ.")
            times_ns = np.rint(piece["t"].to_numpy() * 1e9).astype(np.int64).tolist()
            rows = piece[translator.columns].to_numpy(float)
            for topic, at_ns, message in translator.messages(times_ns, rows):
                bag.write(connections[topic], at_ns, STORE.serialize_cdr(message, topic.type_name))
