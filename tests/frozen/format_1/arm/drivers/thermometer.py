import struct


class Driver:
    def __init__(self, part):
        self.i2c, self.address = part.bus, part.address

    def read(self):
        (count,) = struct.unpack(">h", self.i2c.readfrom_mem(self.address, 0x00, 2))
        return {"temperature": count / 256}
