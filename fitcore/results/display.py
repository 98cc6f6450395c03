"""What every result can do by itself: print, show in a notebook and draw.

Those jobs belong to higher layers, which load only when one is asked for.
"""

from typing import Any

import numpy as np

from fitcore.arrays import Floats
from fitcore.notices import Notice
from fitcore.results.estimate import Estimate


class Displayed:
    def __repr__(self) -> str:
        from fitcore.export.summary import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from fitcore.export.summary import as_html

        return as_html(self)

    def figure(self, **options: Any) -> Any:
        """The Plotly figure of this result."""
        from fitcore.figures import figure_for

        return figure_for(self, **options)


class Estimated(Displayed):
    """A result that holds an estimate, with its most used parts at hand."""

    estimate: Estimate

    @property
    def params(self) -> dict[str, float]:
        return self.estimate.params

    @property
    def stderr(self) -> dict[str, float]:
        return self.estimate.stderr

    @property
    def residuals(self) -> Floats:
        return np.asarray(self.estimate.residuals)

    @property
    def rss(self) -> float:
        return self.estimate.rss

    @property
    def rmse(self) -> float:
        return self.estimate.rmse

    @property
    def dof(self) -> int:
        return self.estimate.dof

    @property
    def converged(self) -> bool:
        return self.estimate.converged

    @property
    def failed(self) -> bool:
        """Whether the values must not be taken as a result; the notices say why."""
        return not self.converged

    @property
    def notices(self) -> tuple[Notice, ...]:
        return self.estimate.notices

    def has_notice(self, *codes: str) -> bool:
        return any(notice.code in codes for notice in self.notices)
