"""What each call into MicroPython's runtime is charged, in instructions.

The runtime is C, which is not emulated. These are estimates of each function's usual path, from
reading its source, with names found in the look-up cache. None was measured.
"""

_CHARGES = {
    "from_object": 15,  # an integer; see below for a pointer
    "to_object": 15,
    "swap_globals": 8,
    "load_global": 45,
    "store_global": 45,
    "delete_global": 45,
    "load_attribute": 70,
    "load_method": 110,
    "store_attribute": 70,
    "subscript": 70,
    "is_true": 15,
    "unary": 30,
    "binary": 60,
    "call_function": 40,
    "call_method": 45,
    "start_iterating": 40,
    "iterate": 35,
    "push_handler": 20,
    "pop_handler": 6,
    "throw": 10,
    "unpack": 30,
    "floor_divide": 12,
    "modulo": 12,
}
_POINTER = 55
_FIRST_POINTER_TYPE = 4
_UNPACKED_ITEM = 6


def charge(name, second_argument):
    if name == "from_object" and second_argument >= _FIRST_POINTER_TYPE:
        return _POINTER
    return _CHARGES[name] + (_UNPACKED_ITEM * second_argument if name == "unpack" else 0)
