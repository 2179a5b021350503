"""What the virtual board raises. The messages are written for users."""


class SetupError(Exception):
    """The model, the hardware description or the interpreter cannot be used."""


class SimulationError(Exception):
    """A simulation that had started cannot go on."""
