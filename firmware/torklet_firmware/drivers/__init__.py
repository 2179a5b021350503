"""One module a device, each with a class `Driver(board, memory, settings)`.

The constructor sets the device up; it may allocate and wait, and raises OSError if the device does
not answer. After that, neither of these may allocate or wait:

    sense()  is called at the device's own rate, and raises OSError when a transfer fails.
             A slow device is read in steps: returning true asks for a call in the next tick.
    drive()  is called every tick, for an actuator.

`settings["block"]` names the driver's own words in memory, and `settings["parts"]` lists the parts
that it serves. Parts that need no bus share one driver, so that they cost one call a tick.
"""
