"""A sensor's low-pass filter, as weights on the rows of the recording."""

import math
from typing import NamedTuple

import numpy as np

from torklet_sim.physics import Floats

_SLICES = 256  # of the impulse response; it is cut off after ln(2 × 256) = 6.2 time constants


class LowPass(NamedTuple):
    """A datasheet's two figures, met by a first-order lag and a plain delay.

    Where the lag alone is slower than the stated delay, the bandwidth is the figure kept.
    """

    bandwidth_hz: float
    delay_ms: float

    def weights(self, step_us: float, ahead_us: float) -> Floats:
        """The weights, newest row first, for an output `ahead_us` after the newest row."""
        lag_us = 1e6 / (math.tau * self.bandwidth_hz)
        plain_us = max(0.0, self.delay_ms * 1e3 - lag_us)
        # Slices of equal area, each shared between the two rows that it falls between.
        ages_us = plain_us - lag_us * np.log((np.arange(_SLICES) + 0.5) / _SLICES)
        older_share, newer = np.modf(np.maximum(ages_us - ahead_us, 0) / step_us)
        rows = np.concatenate([newer, newer + 1]).astype(int)
        return np.bincount(rows, np.concatenate([1 - older_share, older_share])) / _SLICES
