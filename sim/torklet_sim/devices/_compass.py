"""The surroundings that every compass is given."""

from dataclasses import dataclass

from torklet_sim.devices._base import NonNegative, Vector


@dataclass(frozen=True)
class CompassSim:
    """The chip senses soft_iron × field + hard_iron_ut."""

    field_ut: Vector = (0.0, 20.0, -43.0)  # the Earth's: East, North, up
    hard_iron_ut: Vector = (0.0, 0.0, 0.0)
    soft_iron: tuple[Vector, Vector, Vector] = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
    noise_ut: NonNegative = 0.5  # RMS; assumed
