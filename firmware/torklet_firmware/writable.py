"""The words that the host may write, and the bounds that it cannot pass."""

from torklet_protocol.viper import const, micropython, ptr32

# One record a parameter, and one for each set-point field of each joint.
ADDRESS = const(0)
LEAST = const(1)
MOST = const(2)
RECORD = const(3)

_FIELDS = const(5)  # as in torklet_protocol.codes
_VELOCITY = const(1)
_FEEDFORWARD = const(2)


@micropython.viper
def write_parameter(words: ptr32, parameters: ptr32, parameter: int, value: int) -> int:
    """Store a value, saturated at its bounds, and return what was stored."""
    at = parameter * RECORD
    if value < parameters[at + LEAST]:
        value = parameters[at + LEAST]
    elif value > parameters[at + MOST]:
        value = parameters[at + MOST]
    words[parameters[at + ADDRESS]] = value
    return value


@micropython.viper
def write_field(words: ptr32, setpoints: ptr32, joint: int, field: int, value: int, is_first: bool):
    """Store one field of a set-point. Its first zeroes the joint's velocity and feed-forward."""
    first = joint * _FIELDS
    if is_first:
        words[setpoints[(first + _VELOCITY) * RECORD + ADDRESS]] = 0
        words[setpoints[(first + _FEEDFORWARD) * RECORD + ADDRESS]] = 0
    write_parameter(words, setpoints, first + field, value)


@micropython.viper
def count_fields(fields: int) -> int:
    count = 0
    for field in range(_FIELDS):
        count += (fields >> field) & 1
    return count


@micropython.viper
def write_setpoints(
    words: ptr32, setpoints: ptr32, fields: int, first_joint: int, joints: int, values: ptr32
) -> int:
    """Store the given fields of consecutive joints. Return a record that saturated, or -1.

    A velocity or feed-forward that is not given becomes zero; positions and gains stay.
    """
    saturated = -1
    taken = 0
    for joint in range(first_joint, first_joint + joints):
        for field in range(_FIELDS):
            at = (joint * _FIELDS + field) * RECORD
            if (fields >> field) & 1:
                value = values[taken]
                if value < setpoints[at + LEAST]:
                    value = setpoints[at + LEAST]
                elif value > setpoints[at + MOST]:
                    value = setpoints[at + MOST]
                if value != values[taken]:
                    saturated = joint * _FIELDS + field
                taken += 1
                words[setpoints[at + ADDRESS]] = value
            elif field == _VELOCITY or field == _FEEDFORWARD:
                words[setpoints[at + ADDRESS]] = 0
    return saturated
