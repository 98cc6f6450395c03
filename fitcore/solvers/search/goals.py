"""What a part of a formula should come to, and how that passes through roots and functions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fitcore.formula.calculus import apply_rule
from fitcore.formula.program import evaluate
from fitcore.formula.tree import symbol


@dataclass(frozen=True)
class Goal:
    """What a part of the tree should come to, for each start.

    level: its value at the probe row; only its size counts unless `signed`.
    swing: its change between the focus row and the probe row.
    wave: `swing` is instead its change per radian of a wave in the data.
    """

    level: Any
    signed: bool = False
    swing: Any = None
    wave: bool = False

    def over(self, factor: Any) -> "Goal":
        swing = None if self.swing is None else self.swing / np.abs(factor)
        return Goal(self.level / factor, self.signed, swing, self.wave)


def inverted(goal: Goal, inverse: str) -> Any:
    level = goal.level if goal.signed else np.abs(goal.level)
    return evaluate(apply_rule(inverse, symbol("u")), {"u": level})


def rooted(goal: Goal, power: Any) -> Goal:
    """The goal for u, given that for u to the `power`."""
    if np.ndim(power) == 0 and power == 1:
        return goal
    signed = goal.signed and np.ndim(power) == 0 and power % 2 == 1
    level = np.abs(goal.level) ** (1 / power) * (np.sign(goal.level) if signed else 1)
    if goal.swing is None:
        return Goal(level, signed)
    swing = goal.swing ** (1 / power)
    return Goal(level, signed, swing) if np.all(power > 0) else Goal(swing)
