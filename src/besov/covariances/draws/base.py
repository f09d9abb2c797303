"""What every way of making realisations offers."""

from collections.abc import Callable

import numpy as np

from besov.arrays import Floats

Realisation = Callable[[Floats], Floats]
"""One random field of mean zero: its values at any positions."""

Synthesis = Callable[[np.random.Generator], Realisation]
"""Makes independent realisations of one covariance."""
