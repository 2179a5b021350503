"""The mechanics of each model of bus servo. `ServoSim` gives the units."""

import math
from typing import NamedTuple

_COUNTS_PER_RAD = 4096 / math.tau


class Preset(NamedTuple):
    gain: float
    rotor_inertia: float
    friction: float
    load_friction: float = 0.0
    damping: float = 0.0
    delay_s: float = 0.0
    backlash: float = 0.0
    rate_gain: float = 0.0
    # The motor over its data sheet, so that a preset holds at any supply voltage.
    torque_factor: float = 1.0
    speed_factor: float = 1.0

    def spec_factors(self) -> dict[str, float]:
        return {"stall_torque": self.torque_factor, "no_load_speed": self.speed_factor}


# The gain is the manual's: P / 128 steps of PWM, out of 885, for each count. The rest is assumed.
XM430 = Preset(gain=_COUNTS_PER_RAD / 128 / 885, rotor_inertia=0.012, friction=0.05)

# Fitted to recordings by NVIDIA's SAGE project (Apache-2.0) of an SO-101 with 12 V servos, but for
# the inertia, which is assumed. docs/hardware/sts3215.md says where they are. To regenerate:
#     python -m torklet_robots.so101.study fit
STS3215 = Preset(
    gain=0.198,
    rate_gain=0.117,
    friction=0.1337,
    load_friction=0.5609,
    backlash=0.009859,
    delay_s=0.003485,
    rotor_inertia=0.02,  # the recordings cannot tell its effect from that of rate_gain
    # No recording has full power. The gears' friction leaves the data sheet's figures of these.
    torque_factor=6.696 / 2.94,
    speed_factor=4.934 / 4.71,
)

# Fitted to recordings by Rhoban's BAM project (Marc Duclusaud, Grégoire Passault and contributors;
# Apache-2.0) of one servo at 7.4 V. docs/commands/fitting.md says where they are. To regenerate:
#     torklet fit xl330_kp{200,800}_{sin_sin,lift_and_drop}.json.gz \
#         --test=xl330_kp{200,800}_{up_and_down,sin_time_square}.json.gz
# They hardly tell back-EMF, unloaded friction and delay apart, so change none of those alone.
_SUPPLY_SHARE = 7.4 / 5  # the data sheet gives 0.52 N·m and 103 rpm at 5 V
XL330 = Preset(
    gain=0.003723,
    rotor_inertia=0.001651,
    friction=0.007955,
    load_friction=0.4559,
    damping=0.008685,
    delay_s=0.01478,
    torque_factor=0.7248 / (0.52 * _SUPPLY_SHARE),
    speed_factor=33.22 / (103 * math.tau / 60 * _SUPPLY_SHARE),
)
