"""Everything beyond the board's pins: the wires, the devices and the robot in MuJoCo."""

from torklet_sim.devices import make_device
from torklet_sim.errors import SetupError
from torklet_sim.hardware import Hardware
from torklet_sim.hook import Hook
from torklet_sim.physics import Physics
from torklet_sim.rig import PARTS_GROUP, Rig
from torklet_sim.scatter import scatter
from torklet_sim.truth import Truth
from torklet_sim.wiring import Wiring


class World:
    """Time starts at 0, in the model's keyframe "start" if it has one.

    The board calls `advance_to(time_us)` and then uses `wiring`, which acts at that time.
    `devices` holds each part's model, by the part's key. If `held`, a robot that has actuators
    and starts at rest is kept in its pose at first: see `Physics.hold`.
    """

    def __init__(self, hardware: Hardware, seed: int, *, held: bool = False) -> None:
        if seed < 0:
            raise SetupError(f"The seed is {seed}. Choose one from 0 upwards.")
        rig = Rig(hardware)
        self.truth = Truth(rig)
        self.devices = {part.key: make_device(part, seed) for part in hardware.parts}
        for device in self.devices.values():
            device.fit(rig)
        source = hardware.hook_source
        hook = None if source is None else Hook(source, rig, self.truth)

        self.model = rig.compile()
        scatter(self.model, hardware.scatter, seed)
        self.physics = Physics(self.model, rig.column_count)
        self.data = self.physics.data
        self.advance_to = self.physics.advance_to  # no wrapper: it precedes every pin access

        self.wiring = Wiring(self.physics)
        self.truth.connect(self.physics)
        for device in self.devices.values():
            device.connect(self)
        if hook:
            hook.connect(self.physics)
        if held and PARTS_GROUP in self.model.actuator_group and not self.data.qvel.any():
            self.physics.hold()
