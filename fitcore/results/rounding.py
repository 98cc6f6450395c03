"""A value and its error, rounded together."""

import math
from decimal import Decimal


def with_error(value: float, error: float) -> str:
    """Such as "12.35 ± 0.21" or "(1.235 ± 0.021)e-7". The error keeps two digits."""
    if not (math.isfinite(value) and 0 < error < math.inf):
        return f"{value:.6g}"
    if error < 1e-14 * abs(value):
        return f"{value:.15g} ± {error:.1e}"
    last = Decimal(f"{error:.1e}").adjusted() - 1
    first = max(Decimal(value).adjusted() if value else last, last + 1)
    power = 0 if -4 <= first < 7 and last <= 1 else first
    step = Decimal(1).scaleb(last)
    centre, margin = ((+Decimal(part).quantize(step)).scaleb(-power) for part in (value, error))
    return f"({centre:f} ± {margin:f})e{power}" if power else f"{centre:f} ± {margin:f}"
