"""The description of a batch."""

import numpy as np

from fitcore.analysis.batch import Batch
from fitcore.export.description import Description, Grid, describe
from fitcore.notices import listed


@describe.register
def describe_batch(batch: Batch, _level: float) -> Description:
    text, fitted = " ".join(batch.formula.text.split()), int(batch.converged.sum())
    how = f"jointly, with {listed(batch.shared)} shared," if batch.shared else "separately"
    return Description(
        "Many curves",
        facts=[("Model", text), ("Curves", f"{fitted:,} of {len(batch):,} fitted")],
        grids=[Grid.of_columns("curves", "Parameters", batch.columns)],
        notices=batch.notices,
        values={
            "labels": batch.labels,
            "params": batch.params,
            "stderr": batch.stderr,
            "rss": batch.rows.rss,
        },
        method=f"The model {text} was fitted {how} to {fitted:,} curves by least squares. "
        "Uncertainties are standard errors.",
        failed=not np.any(batch.converged),
        points=lambda: batch.columns,
    )
