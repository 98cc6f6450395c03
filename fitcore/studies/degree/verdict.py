"""From the scores of the degrees to a recommendation.

It is the simplest degree that a paired comparison of the splits' log errors cannot tell from the
best. Among few points, F-tests may overrule that.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitcore.arrays import Floats, Mask
from fitcore.dataset import Dataset
from fitcore.notices import Notice
from fitcore.solvers.linear import degree_sweep
from fitcore.statistics.criteria import f_test, tied_with_lowest
from fitcore.studies.degree.scores import Scores
from fitcore.studies.degree.terms import NOTICEABLE_CHI_SQUARE, rounding_floor

METHODS = {
    "holdout": "the error on points held out at random",
    "kfold": "k-fold cross-validation",
    "loo": "leave-one-out cross-validation",
    "tail": "the error on the points with the highest x, held out",
    "aicc": "the corrected Akaike information criterion",
    "bic": "the Bayesian information criterion",
}
# Below this, holding points out or charging for terms can hide a degree that the data show clearly.
_FEW_POINTS = 15
# The p-values at which an F-test then overrules the method, and casts doubt on it.
_CLEAR, _DOUBT = 0.01, 0.1


@dataclass(frozen=True, eq=False)
class Verdict:
    """`picked` is the method's own choice, and `best` the one after any F-tests.

    `highest` is the last degree that it could score. `tied` has an entry for each degree shown.
    """

    best: int
    picked: int
    lowest: int
    highest: int
    doubted: bool
    tied: Mask

    def notices(self, method: str, count: int, asked: int) -> Iterator[Notice]:
        best, picked, lowest, highest = self.best, self.picked, self.lowest, self.highest
        cause = f"With only {count} points, {METHODS[method]} cannot judge the degree"
        if best != picked:
            message = (
                f"{cause}: it would pick degree {picked}. Degree {best} fits clearly better, and "
                f"is recommended by an F-test at p < {_CLEAR}. More points would settle it."
            )
            yield Notice("method_overruled", message, "warning")
            return
        if self.doubted:
            message = (
                f"{cause}: the true one may be higher than {best}. More points would settle it."
            )
            yield Notice("cannot_judge", message, "warning")
        if highest < asked:
            yield Notice(
                "degree_limited",
                f"There are too few distinct points to judge degrees above {highest}.",
                "warning" if best == highest and not self.doubted else "info",
            )
        elif best == highest and best:
            message = (
                f"The error is still falling at degree {best}, the highest tried. Try higher "
                "degrees, or a formula: the data may not be a polynomial."
            )
            yield Notice("degree_at_limit", message, "warning")
        if lowest != best:
            message = (
                f"The lowest validation error shown is at degree {lowest}, but one split is noisy. "
                f"Degree {best} is the simplest that cannot be told from the best."
            )
            yield Notice("split_disagrees", message)


def verdict_on(
    points: Dataset, columns: dict[str, Any], scores: Scores, method: str, asked: int
) -> Verdict:
    count, degrees = len(points), columns["degree"]
    size = max(int(np.logical_and.accumulate(np.isfinite(columns["repeated_rmse"])).sum()), 1)
    tied = np.zeros(len(degrees), bool)
    if method in ("aicc", "bic"):
        # As the spare points run out, BIC falls without end and AICc ceases to exist.
        size = min(size, max(3, count // 3) if method == "bic" else count - 3)
        chosen = lowest = int(np.argmin(columns[method][:size]))
        tied[:size] = tied_with_lowest(columns[method][:size] - columns[method][chosen])
    else:
        tied[:size] = _tied(scores.repeated[:, :size], scores.share, count)
        chosen, lowest = int(np.argmax(tied)), int(np.argmin(columns["validation_rmse"][:size]))
    tied[chosen] = True
    picked, highest, doubted = int(degrees[chosen]), int(degrees[size - 1]), False
    if count < _FEW_POINTS:
        cramped = highest < min(max(picked + 1, 2), asked) or (
            not picked and count < _FEW_POINTS / 2
        )
        exact = scores.rss[chosen] <= count * rounding_floor(points)
        doubted = (cramped and not exact) or _by_f_tests(scores, count, chosen, _DOUBT) > chosen
        if (clear := _by_f_tests(scores, count, chosen, _CLEAR)) > chosen:
            chosen, size, tied[:] = clear, max(size, clear + 1), np.arange(len(tied)) == clear
    return Verdict(
        int(degrees[chosen]), picked, int(degrees[lowest]), highest, doubted, tied[:size]
    )


def _by_f_tests(scores: Scores, count: int, start: int, level: float) -> int:
    """The place of the degree that F-tests lead up to from `start`, at Bonferroni's `level`."""
    rss = scores.rss[: degree_sweep.solvable_size(scores.whole)]
    higher = np.arange(start + 1, len(rss))
    chances = f_test(
        scores.rss[start] - rss[higher], higher - start, rss[higher], count - higher - 1
    ).p
    clear = higher[chances * len(higher) < level]
    return _by_f_tests(scores, count, int(clear[0]), level) if clear.size else start


def _tied(errors: Floats, share: float, count: int) -> Mask:
    """Which degrees the splits cannot tell from the best.

    Logarithms keep one wild split from deciding. Splits share their points, so the spread of the
    mean difference shrinks only as far as Nadeau and Bengio's correction allows.
    """
    logs = np.log(errors)
    best = int(np.argmin(logs.mean(axis=0)))
    excess = logs - logs[:, [best]]
    noise = excess.std(axis=0) * math.sqrt(1 / len(logs) + share / (1 - share))
    chance = math.log1p(NOTICEABLE_CHI_SQUARE / max(count - best - 1, 1))
    return np.asarray(excess.mean(axis=0) <= np.maximum(chance, noise))
