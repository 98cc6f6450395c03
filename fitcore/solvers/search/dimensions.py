"""The units of each parameter, as powers of the units of x and y.

The terms of a sum share one unit, a function's argument has none, and the whole has that of y.
These are linear equations in the powers. They size a parameter when nothing else does.
"""

from functools import lru_cache

import numpy as np

from fitcore.arrays import Floats
from fitcore.formula.tree import Node, fold

_ALIKE = ("add", "sub", "max", "min", "arctan2", "neg", "abs")
_ROOTS = {"sqrt": 1 / 2, "cbrt": 1 / 3}
_ANY_UNIT = ("step", "sign", "spread", "ln", "log10", "log2")
# The unit of y may be carried by a constant of the formula, so it is only a hint.
_HINT = 0.01


@lru_cache(maxsize=512)
def unit_powers(tree: Node, names: tuple[str, ...], variable: str) -> dict[str, Floats]:
    """For each name, its powers of x's unit and of y's."""
    basis = dict(zip((*names, variable, ""), np.eye(len(names) + 2), strict=True))
    none = np.zeros(len(basis))
    equations = []

    def unit(node: Node, inner: list[Floats]) -> Floats:
        if not node.args:
            return basis.get(node.name, none) if node.op == "symbol" else none
        if node.op in ("mul", "strong", "div"):
            return inner[0] - inner[1] if node.op == "div" else inner[0] + inner[1]
        if node.op in _ROOTS or (node.op == "pow" and node.args[1].op == "number"):
            return inner[0] * min(max(_ROOTS.get(node.op) or node.args[1].value, -50), 50)
        if node.op in _ALIKE or node.op == "where":
            pairs = list(zip(node.args, inner, strict=True))[node.op == "where" :]
            # Zero has every unit.
            alike = [form for arg, form in pairs if arg.op != "number" or arg.value] or [none]
            equations.append(alike[0] - alike[-1])
            return none if node.op == "arctan2" else alike[0]
        loose = node.op in _ANY_UNIT or node.op == "pow"
        equations.extend([inner[0] * (_HINT if loose else 1), *inner[1:]])
        return none

    equations.append(_HINT * (fold(tree, unit) - basis[""]))
    system = np.array(equations)
    powers = np.linalg.lstsq(system[:, :-2], -system[:, -2:])[0]
    return dict(zip(names, np.round(powers, 2), strict=True))
