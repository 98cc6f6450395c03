"""What a polynomial's terms are charged, and below what its errors are rounding."""

import numpy as np

from fitcore.arrays import Floats
from fitcore.dataset import Dataset
from fitcore.solvers.linear.chebyshev import ChebyshevBasis, Window

NOTICEABLE_CHI_SQUARE = 8.0
"""A term must lower χ² by this much to count: chance does so about once in 200."""
FALSE_ALARMS = 0.001
"""How often clean data may get each allowance."""
TERMS = 16
"""However low the highest degree is set, a curve of so many terms is not mistaken for noise."""
_ROUNDING = 1e-13  # As a share of the largest y: what the QR factor of 16 terms loses.


def rounding_floor(data: Dataset) -> float:
    """Below this mean square, errors are rounding, and must not tell degrees apart."""
    weighted = data.y if data.inverse_sigma is None else data.y * data.inverse_sigma
    return max((_ROUNDING * float(max(weighted.max(), -weighted.min()))) ** 2, 1e-300)


def basis_of(data: Dataset, terms: int, lowest: int) -> ChebyshevBasis:
    return ChebyshevBasis(data.x, Window.around(*data.x_range), terms, lowest)


def charged(rss: Floats, count: int) -> Floats:
    """The deviance of the fits with 1, 2, ... terms. The last spare points cost the most."""
    spare = count - np.arange(1, len(rss) + 1)
    return np.asarray(count * (np.log(rss) + NOTICEABLE_CHI_SQUARE * np.cumsum(1 / (spare - 0.5))))
