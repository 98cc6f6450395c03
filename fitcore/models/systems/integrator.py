"""States and their exact derivatives by the parameters, from SciPy's LSODA.

The sensitivity equations S' = (∂f/∂y) S + ∂f/∂p are integrated with the states, under the same
error control. Where the system is stiff, Newton's iteration gets only the diagonal blocks of the
joint Jacobian, which are all ∂f/∂y (Maly and Petzold's simultaneous corrector), as a band matrix.
The integration starts afresh at each time at which a rate is known to jump. Callers set
`np.errstate`.
"""

import threading
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.integrate import ODEintWarning, odeint

from fitcore.arrays import Floats
from fitcore.formula.calculus import apply_rule, derivative, simplified
from fitcore.formula.functions import FUNCTIONS
from fitcore.formula.program import Program
from fitcore.formula.tree import ZERO, Node, substitute, walk
from fitcore.models.systems.rate_code import Exhausted, RateCode
from fitcore.models.systems.system import System

# Before SciPy 1.17, LSODA kept its state in Fortran's common blocks.
_LOCK = threading.Lock()
# A failure is reported as a `Stop`. A filter that is set only around the call would race.
warnings.filterwarnings("ignore", category=ODEintWarning, module=__name__)
# A state is followed to its relative tolerance down to this share of its size.
_SMALL, _SMALL_IF_LOGGED = 1e-3, 1e-9
# Pulses in time whose edges cannot be listed are seen if they last this share of the whole.
_SHORTEST_PULSE = 1 / 400
# A state that is stopped at this many times its size was on its way to infinity.
_BLOWN_UP = 1e6

Inputs = Mapping[str, tuple[Floats, Floats]]


@dataclass(frozen=True)
class Stop:
    """Why an integration ended at `time`: it "blows up", "crawls" or "is not defined"."""

    reason: str
    time: float


@dataclass(frozen=True, eq=False)
class Run:
    """`states` is by time, then the value and each derivative, then state. It is NaN if stopped."""

    states: Floats
    calls: int
    work: float
    stop: Stop | None = None


@dataclass(frozen=True, eq=False)
class Integrator:
    """For the states, and their derivatives `by` some parameters."""

    system: System
    by: tuple[str, ...]

    @cached_property
    def code(self) -> RateCode:
        return RateCode(self.system, self.by)

    @cached_property
    def first(self) -> Program:
        system = self.system
        slopes = [derivative(tree, name) for name in self.by for tree in system.initial]
        return Program((*system.parameters, *system.inputs), [*system.initial, *slopes])

    @cached_property
    def _edges(self) -> list[Node]:
        """What changes sign where a rate jumps or kinks at a time that no state decides."""
        system = self.system
        calls = (node for node in walk(*system.rates) if node.args and FUNCTIONS[node.op].edge)
        edges = (apply_rule(FUNCTIONS[node.op].edge, *node.args) for node in calls)
        return [e for e in edges if e.symbols - {*system.parameters} == {system.time}]

    @cached_property
    def jumps(self) -> list[Node]:
        """The times of the edges that are linear in time."""
        time, zeros = self.system.time, []
        for edge in self._edges:
            if time not in (slope := derivative(edge, time)).symbols and slope is not ZERO:
                at_zero = substitute(edge, {time: ZERO}, simplified)
                zeros.append(simplified("neg", simplified("div", at_zero, slope)))
        return zeros

    @cached_property
    def _jumps(self) -> Program:
        return Program(self.system.parameters, self.jumps)

    def longest_step(self, *times: float) -> float:
        """Infinite, unless a long step could pass over something that the rates do in time."""
        unlisted = self.system.inputs or len(self.jumps) < len(self._edges)
        return _SHORTEST_PULSE * float(np.ptp([self.system.origin, *times])) if unlisted else np.inf

    @cached_property
    def has_kinks(self) -> bool:
        """Whether a rate is not smooth in some state, as a root is not at 0."""
        calls = (n for n in walk(*self.system.rates) if n.args and FUNCTIONS[n.op].edge)
        return any(not node.symbols.isdisjoint(self.system.states) for node in calls)

    @cached_property
    def moves_jumps(self) -> bool:
        """Whether the parameters move a jump, which the sensitivity equations cannot see."""
        moving = {*self.by, *self.system.states}
        return any(
            node.args and FUNCTIONS[node.op].soft and not node.symbols.isdisjoint(moving)
            for node in walk(*self.system.written_rates)
        )

    def floors(self, first: Floats, sizes: Floats) -> Floats:
        """A state that starts small, as an epidemic does, must be right from the start."""
        seeds = np.abs(first).clip(1e-9 * sizes, sizes)
        return np.asarray(np.where(first != 0, seeds, sizes) * self._small)

    @cached_property
    def _small(self) -> float:
        calls = (node for node in walk(*self.system.quantities.values()) if node.args)
        return _SMALL_IF_LOGGED if any(n.op in ("ln", "log10", "log2") for n in calls) else _SMALL

    def run(
        self,
        parameters: Floats,
        times: Floats,
        inputs: Inputs,
        sizes: Floats,
        steps: Floats,
        tolerance: float,
        most_calls: int,
    ) -> Run:
        """`times` rise. `sizes` are those of the states, and `steps` those of `by`."""
        system, count = self.system, len(sizes)
        forcing = [partial(_input, *inputs[name]) for name in system.inputs]
        known = (*parameters, *(np.float64(u(system.origin)) for u in forcing))
        first = np.array(self.first.run(self.first.registers(*known)))
        out = np.full((len(times), len(self.by) + 1, count), np.nan)
        if not np.isfinite(first).all():
            return Run(out, 0, 0, Stop("is not defined", system.origin))
        floor = self.floors(first[:count], sizes)
        options: dict[str, Any] = {
            "rtol": np.repeat([tolerance, 10 * tolerance], [count, len(first) - count]),
            "atol": tolerance * np.append(floor, np.outer(10 / steps, sizes)),
        }
        cuts = self._jumps.run(self._jumps.registers(*parameters))
        if (longest := self.longest_step(times[0], times[-1])) < np.inf:
            options["hmax"] = longest
        stop = None
        for make, numbers in (
            (self.code.quick, parameters.tolist()),
            (self.code.careful, parameters),
        ):
            used = int
            try:
                rates, band, used = make(numbers, forcing, most_calls)
                if (
                    make is self.code.careful
                    and not np.isfinite(rates(first, system.origin)[:count]).all()
                ):
                    raise FloatingPointError
                solve = partial(
                    _solve, rates, _tiled(band, count, len(self.by) + 1), count, options
                )
                stop = _both_ways(solve, first, system.origin, times, cuts, out)
            except Exhausted as exhausted:
                time, y = exhausted.args
                stop = Stop(_reason(y[:count], sizes), time)
            except (ArithmeticError, ValueError):
                stop = Stop("is not defined", system.origin)
                continue
            break
        if stop:
            out[:] = np.nan
        return Run(out, used(), used() * self.code.cost, stop)


integrator_of = lru_cache(maxsize=64)(Integrator)


def _input(times: Floats, values: Floats, time: float) -> float:
    return float(np.interp(time, times, values))


def _reason(states: Floats, sizes: Floats) -> str:
    if (np.abs(states) > _BLOWN_UP * sizes).any():
        return "blows up"
    return "is not defined" if np.isnan(states).any() else "crawls"


def _tiled(band: Any, count: int, blocks: int) -> Any:
    columns = np.arange(count * blocks) % count
    index = np.arange(2 * count - 1)[:, None] * count + columns
    return lambda y, t: np.array(band(y, t))[index]


def _solve(
    rates: Any,
    band: Any,
    count: int,
    options: dict[str, Any],
    first: Floats,
    times: Floats,
    end: Any,
) -> tuple[Floats, Stop | None]:
    width = {"ml": count - 1, "mu": count - 1}
    try:
        with _LOCK:
            found, info = odeint(
                rates,
                first,
                times,
                (),
                band,
                False,
                True,
                **width,
                **options,
                tcrit=end,
                mxstep=10**9,
            )
    except ODEintWarning:
        return first, Stop("crawls", times[0])
    failed = info["message"] != "Integration successful."
    if not failed and np.isfinite(found[-1]).all():
        return found, None
    # Past a failure the rows are whatever was in memory.
    short = (info["tcur"] - times[1:]) * (times[-1] - times[0]) < 0
    at = int(np.argmax((failed & short) | ~np.isfinite(found[1:]).all(axis=1)))
    grown = np.abs(found[at + failed, :count]).max() > _BLOWN_UP * np.abs(first[:count]).max()
    reason = "blows up" if grown else "crawls" if failed else "is not defined"
    return found, Stop(reason, float(info["tcur"][at] if failed else times[at]))


def _both_ways(
    solve: Any, first: Floats, origin: float, times: Floats, cuts: list[Any], out: Floats
) -> Stop | None:
    """Fill `out`, forwards and backwards from the origin."""
    rows = out.reshape(len(times), -1)
    rows[times == origin] = first
    for side, last in ((1, times[-1]), (-1, times[0])):
        if side * (last - origin) <= 0:
            continue
        inside = sorted({side * cut for cut in cuts if side * origin < side * cut < side * last})
        state = first
        for begin, end in pairwise([side * origin, *inside, side * last]):
            at = np.flatnonzero((side * times > begin) & (side * times <= end))[::side]
            # Each piece keeps clear of the jumps at its ends, and LSODA refuses a step of rounding.
            margin = 16 * np.spacing(max(abs(begin), abs(end)))
            low, high = begin + margin * bool(cuts), end - margin * bool(cuts)
            if high <= low + margin:
                rows[at] = state
                continue
            grid = side * np.concatenate(
                [[low], np.clip(side * times[at], low + margin, high), [high]]
            )
            found, stop = solve(state, grid, [side * high] if cuts else None)
            if stop:
                return stop  # type: ignore[no-any-return]
            rows[at], state = found[1:-1], found[-1]
    return None
