"""Any job done on each group by itself, such as a circle or a waveform."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from typing import Any

import numpy as np

from fitcore.arrays import Mask
from fitcore.errors import InputError
from fitcore.models.description import PARAMETERS
from fitcore.models.estimated import Estimated
from fitcore.models.fit import Fit
from fitcore.notices import Notice
from fitcore.results.description import USUAL_LEVEL, Chart, Description, Grid, Headline, Option
from fitcore.results.result import Result
from fitcore.statistics.findings import Finding
from fitcore.studies.groups.figure import Drawn, groups_chart
from fitcore.studies.groups.grouped import Grouped
from fitcore.studies.groups.summary import warnings_by_kind


@dataclass(frozen=True, eq=False, repr=False)
class SeparateResults(Grouped):
    """`results` holds each group's by its label, or the reason that it has none."""

    results: Mapping[Any, Result | InputError]
    shared: tuple[str, ...] = ()

    @property
    def labels(self) -> list[Any]:
        return list(self.results)

    @cached_property
    def converged(self) -> Mask:
        return np.array([isinstance(r, Result) and not r.failed for r in self.results.values()])

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        failed = int((~self.converged).sum())
        fitted = compress(self.results.items(), self.converged)
        told = warnings_by_kind({label: getattr(each, "notices", ()) for label, each in fitted})
        return *[Finding.CURVES_FAILED(failed=failed, count=len(self))] * bool(failed), *told

    def fit(self, index: int) -> Estimated:
        result = self.results[self.labels[index]]
        if not isinstance(result, Estimated):
            raise InputError("This needs one fit for each group, which this job does not give.")
        return result

    def _drawn(self, level: float, index: int) -> Drawn:
        fit: Any = self.results[label := self.labels[index]]
        if not self.converged[index]:
            return Drawn(f"{label} (no fit)", getattr(fit, "data", None))
        return Drawn(str(label), fit.data, fit.predict, partial(fit.interval, level=level))

    def describe(self, level: float = USUAL_LEVEL) -> Description:
        parts = {str(label): _described(result, level) for label, result in self.results.items()}
        sound = {label: part for label, part in parts.items() if not part.failed}
        columns: dict[str, list[Any]] = {"Group": list(parts)}
        columns["Result"] = [part.title for part in parts.values()]
        for at, part in enumerate(parts.values()):
            for line in part.headlines:
                name = f"{line.label} ({line.unit})" if line.unit else line.label
                columns.setdefault(name, [None] * len(parts))[at] = float(line.value)
                if not math.isnan(line.stderr):
                    columns.setdefault(f"{name}_stderr", [None] * len(parts))[at] = line.stderr
        columns["Note"] = [
            " ".join([*part.answers, *(n.message for n in part.notices if n.level == "warning")])
            for part in parts.values()
        ]

        def draw(group: str = next(iter(sound), "")) -> Any:
            return sound[group].charts[0].draw()

        option = Option("group", "Group", next(iter(sound), ""), list(sound))
        chart = Chart("group", "One group and its fit", draw, [option])
        if isinstance(self.example, Fit) and len(self.example.data.variables) == 1:
            chart = groups_chart(len(self), partial(self._drawn, level))
        return Description(
            "Each group by itself",
            grids=[Grid.of_columns("curves", "Each group", columns, tab=PARAMETERS)],
            notices=self.notices,
            method=next(
                (f"Each group was fitted by itself. {p.method}" for p in sound.values()), ""
            ),
            failed=not sound,
            complete=len(sound) == len(parts),
            headlines=[Headline("Groups", len(sound), f"{len(sound):,} of {len(parts):,} fitted")],
            charts=[chart] * bool(sound),
            parts=[replace(part, title=label) for label, part in sound.items()],
        )


def _described(result: Result | InputError, level: float) -> Description:
    if isinstance(result, Result):
        return result.describe(level)
    return Description(
        "No fit", notices=[Notice("not_fitted", str(result), "warning")], failed=True
    )
