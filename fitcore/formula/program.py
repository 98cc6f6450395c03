"""Trees into a flat list of NumPy calls. No text is ever executed."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from fitcore.formula.calculus import expanded
from fitcore.formula.functions import FUNCTIONS
from fitcore.formula.tree import Node, names_in_order, walk

_Step = tuple[Callable[..., Any], int, int, int, tuple[int, ...]]


class Program:
    """Evaluates groups of expanded trees; a later group reuses the work of earlier ones.

    Values are NumPy scalars, or arrays that broadcast together. The caller sets `np.errstate`.
    """

    def __init__(self, inputs: Sequence[str], *stages: Sequence[Node]) -> None:
        self._recipe = (inputs, *stages)
        position = {name: index for index, name in enumerate(inputs)}
        slots: dict[Node, int] = {}
        self._blank: list[Any] = []
        self._stages: list[tuple[list[_Step], list[int]]] = []
        for outputs in stages:
            steps: list[_Step] = []
            for node in walk(*outputs, skip=slots):
                if node.op == "symbol":
                    slots[node] = position[node.name]
                    continue
                slots[node] = len(inputs) + len(self._blank)
                self._blank.append(np.float64(node.value))
                if node.args:
                    steps.append(_step(node, slots))
            self._stages.append((steps, [slots[node] for node in outputs]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, self._recipe

    def registers(self, *values: Any) -> list[Any]:
        """Working space that starts with the inputs."""
        return [*values, *self._blank]

    def run(self, registers: list[Any], stage: int = 0) -> list[Any]:
        steps, outputs = self._stages[stage]
        for function, target, first, second, slots in steps:
            if second >= 0:
                registers[target] = function(registers[first], registers[second])
            elif first >= 0:
                registers[target] = function(registers[first])
            else:
                registers[target] = function(*[registers[slot] for slot in slots])
        return [registers[slot] for slot in outputs]


def _step(node: Node, slots: Mapping[Node, int]) -> _Step:
    function = FUNCTIONS[node.op].evaluate
    assert function is not None, "programs run expanded trees"
    args = tuple(slots[arg] for arg in node.args)
    if node.op == "pow" and node.args[1].op == "number" and node.args[1].value in _QUICK_POWERS:
        function, args = _QUICK_POWERS[node.args[1].value], args[:1]
    first, second = (*args, -1)[:2] if len(args) < 3 else (-1, -1)
    return function, slots[node], first, second, args


# The general power is some twenty times slower, and far more for a negative base.
_QUICK_POWERS: dict[float, Callable[..., Any]] = {
    2: lambda u: u * u,
    3: lambda u: u * u * u,
    4: lambda u: np.square(u * u),
    5: lambda u: np.square(u * u) * u,
    6: lambda u: np.square(u * u * u),
    -1: lambda u: 1 / u,
    -2: lambda u: 1 / (u * u),
    -3: lambda u: 1 / (u * u * u),
}


@lru_cache(maxsize=4096)
def _compiled(root: Node) -> tuple[tuple[str, ...], Program]:
    names = names_in_order(root)
    return names, Program(names, [expanded(root)])


def evaluate(root: Node, values: Mapping[str, Any]) -> Any:
    """The value of one tree, with NaN or infinity where it is not defined."""
    names, program = _compiled(root)
    inputs = [np.asarray(values[name], dtype=np.float64)[()] for name in names]
    with np.errstate(all="ignore"):
        return program.run(program.registers(*inputs))[0]
