"""What a ranking says of its models and of its data."""

from collections.abc import Iterator, Sequence

from fitcore.dataset import Dataset
from fitcore.models.fit import Fit
from fitcore.notices import Notice, listed
from fitcore.studies.ranking.scores import Place
from fitcore.studies.ranking.trials import Trial

# A pole may be real if it leaves this share of the leader's RSS; among fewer points it is luck.
_FAR_CLOSER, _FEWEST_FOR_POLE = 0.01, 20
# Below this, AICc's charge for a third parameter is more than most fits can earn.
_FEW_POINTS = 7


def about_models(places: Sequence[Place], skipped: Sequence[Trial], best: Fit) -> Iterator[Notice]:
    leader = places[0].trial
    assert leader.fit
    name = leader.model.name
    # Among so many models, drift is more often a sign that the right one is missing.
    shown = best.estimate.noise.shown
    if best.checks.misses_something or (shown and shown.rho and best.checks.leaves_pattern):
        message = (
            f"None of these models describes the data fully: the best, {name}, leaves a pattern in "
            "the residuals. Try a narrower range, or use it as the start of a formula of your own."
        )
        yield Notice("none_adequate", message, "warning")
    closer = [
        (t.fit, t.model.name) for t in skipped if t.fit and t.fit.rss < leader.fit.rss * _FAR_CLOSER
    ]
    poles = [(fit.rss, model) for fit, model in closer if fit.checks.pole is not None]
    if poles and len(best.data) >= _FEWEST_FOR_POLE:
        message = (
            f"{min(poles)[1]} passes far closer to the points, but runs off to infinity between "
            "them, so it is not ranked. If that pole is real, fit this model by itself."
        )
        yield Notice("pole_fits_better", message, "warning")
    if rivals := [place.trial.model.name for place in places[1:] if place.tied]:
        message = (
            f"These data cannot tell {name} from {listed(rivals, 4)}. Choose by what you know of "
            "the subject: tied models can differ greatly outside the data."
        )
        yield Notice("models_tied", message)


def about_data(data: Dataset, compared: Dataset) -> Iterator[Notice]:
    if data.is_far_from_zero:
        message = (
            "x is far from zero for so short a range. Models that start at x = 0, such as decays, "
            f"start at {data.x_range[0]:.12g} here, as their formulas show."
        )
        yield Notice("x_far_from_zero", message)
    if len(data) < _FEW_POINTS:
        message = f"With {len(data)} points, only a very close fit can justify a third parameter."
        yield Notice("few_points", message)
    if len(compared) < len(data):
        message = (
            f"The models were compared on {len(compared):,} of the {len(data):,} rows, spread "
            "along x. The best was then fitted to them all."
        )
        yield Notice("ranked_on_sample", message)
    if data.noise != compared.noise:
        message = "The noise is uneven, so the models were compared with weights that allow for it."
        yield Notice("compared_under_noise", message)
    if data.x_sigma is not None:
        message = "The errors in x play no part in the ranking, but the fit of the best uses them."
        yield Notice("ranked_without_x_errors", message)
