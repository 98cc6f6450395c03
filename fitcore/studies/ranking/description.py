"""The description of a ranking of library models."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from fitcore.results.description import Description, Grid, Precise, with_meanings

if TYPE_CHECKING:
    from fitcore.studies.ranking.rank import Ranking

MOST_OVERLAID = 3


def ranked_grid(ranking: Ranking) -> Grid:
    leader = ranking.places[0].trial.fit
    weighted = "weighted " if leader and leader.estimate.inverse_sigma is not None else ""
    headers = (
        "Rank",
        "Model",
        "Verdict",
        "Parameters",
        "AICc",
        f"Held-out {weighted}RMSE",
        "Behind",
    )
    rows = [
        (
            *(row[key] for key in ("rank", "model", "status", "parameters")),
            Precise.criterion(row["aicc"]) if math.isfinite(row["aicc"]) else None,
            float(f"{row['cv_rmse']:.4g}"),
            round(row["behind"], 1),
        )
        for row in ranking.rows[: len(ranking.places)]
    ]
    caption = (
        "The score is the mean of AICc and the cross-validated error, put on one scale; R² plays "
        "no part. Models up to 6 behind the best are tied. One that scores a little better than "
        "the best has more parameters than it earns, or is a specialist's."
    )
    return Grid("ranking", "Ranking", headers, rows, "Ranking", caption)


def skipped_grid(ranking: Ranking) -> Grid:
    rows = [(trial.model.name, trial.reason) for trial in ranking.skipped]
    return Grid("skipped", "Skipped", ("Skipped model", "Reason"), rows, "Ranking")


def _with_rivals(
    ranking: Ranking, draw: Any, models: Iterable[str] | None = None, **options: Any
) -> Any:
    """The best fit, with other `models` dashed over it: by default those that tie with it."""
    names = ranking.tied[1 : 1 + MOST_OVERLAID] if models is None else models
    return draw(name=ranking.best_model.name, others=ranking.curves(names), **options)


def describe_ranking(ranking: Ranking, level: float) -> Description:
    model = ranking.best_model
    base = with_meanings(ranking.best.describe(level), model.meanings)
    tried = len(ranking.places) + len(ranking.skipped)
    meanings = "; ".join(f"{name}: {meaning}" for name, meaning in model.meanings.items())
    grids = [*base.grids, ranked_grid(ranking), skipped_grid(ranking)]
    return replace(
        base.with_main_chart(draw=partial(_with_rivals, ranking, base.charts[0].draw)),
        title=f"Best model: {model.name}",
        remark=model.about,
        facts=[
            *base.facts,
            ("Meanings", meanings),
            ("Ranked", f"{len(ranking.places)} of {tried}"),
        ],
        grids=[grid for grid in grids if grid.rows],
        notices=(*ranking.notices, *base.notices),
        values={"best_model": model.name, "tied": ranking.tied, **base.values},
        method=f"The model was chosen from {tried} by AICc and cross-validation. {base.method}",
    )
