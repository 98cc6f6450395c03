"""A number of peaks that is given, peaks added or removed by hand, and the counts next door."""

from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from fitcore.errors import InputError
from fitcore.models.peaks.proposals import additions
from fitcore.models.peaks.search import MARGIN, SAFE, Search
from fitcore.models.peaks.spectrum import FWHM, HEIGHT, POSITION, Spectrum
from fitcore.models.peaks.stage import Stage, Trial

Edit = tuple[str, float]
"""("add", x) or ("remove", x)."""

# So many of the likeliest additions or removals are fitted: to choose one, and to report on one.
_TRIES, _GLANCES = 5, 2
_MOST_EXCHANGES, _LAST_TURNS = 8, 3
ABOUT_AS_WELL = 5.0
"""In χ², all charges paid: another count that is within this fits about as well."""
# In χ²: an exchange that gains less has found the same peaks again.
_NEW = 0.5
# A recount is made of so many peaks at most, and lets the cost rise by this factor at most.
_MOST_RECOUNTED, _ALMOST_AS_CLOSE = 12, 1.6
# On so few rows, peaks can swallow all of the noise's correlation, and cut its cost by this factor.
_FEW_ROWS, _SWALLOWED = 300, 4.0
# In FWHM: a peak further from a click was not meant.
_CLICKED = 2.0
# The widths with which a peak that was added by hand starts, as multiples of its neighbours'.
_START_WIDTHS = (1.0, 0.4, 0.12)
_cost = attrgetter("cost")


def one_more(stage: Stage, tries: int, goal: float = np.inf) -> list[Trial]:
    """The likeliest spectra with a further peak, the best first."""
    proposed, count = additions(stage.refit(), stage.cells)[:tries], len(stage.best.spectrum)
    starts = (start for row in proposed for start in stage.with_peak(*row[:3]))
    trials = (stage.changed(*start, goal) for start in starts)
    return sorted((trial for trial in trials if len(trial.spectrum) > count), key=_cost)


def one_fewer(stage: Stage, weakest: Sequence[int], goal: float = np.inf) -> list[Trial]:
    count = len(stage.best.spectrum)
    trials = (stage.changed(*start, goal) for at in weakest for start in stage.without_peak(at))
    return sorted((trial for trial in trials if len(trial.spectrum) == count - 1), key=_cost)


def _weakest(stage: Stage, count: int) -> list[int]:
    order: list[int] = np.argsort(stage.clarities(stage.refit()))[:count].tolist()
    return order


def weighed(search: Search, spectrum: Spectrum, free: bool) -> tuple[Stage, dict[int, float]]:
    """The last stage, and the excess of each count next door that fits about as well or better.

    If the count is `free`, a better one is taken, and its own neighbours are tried.
    """
    for turns_left in reversed(range(_LAST_TURNS if free else 1)):
        near = _neighbours(stage := Stage(search.signal, spectrum), ABOUT_AS_WELL)
        better = [
            t for t in near if stage.gain(t) > MARGIN and len(t.spectrum) <= search.most_peaks
        ]
        if not (turns_left and better):
            break
        spectrum = stage.whole(better[0].spectrum).spectrum
    return stage, {len(trial.spectrum): -stage.gain(trial) for trial in reversed(near)}


def _neighbours(stage: Stage, close: float) -> list[Trial]:
    """Spectra of one peak more or fewer that score within `close` of this one, the best first."""
    descent = stage.refit()
    spectrum, cost = descent.spectrum, descent.cost
    clarities, charges = stage.clarities(descent), stage.peak_charge(spectrum.peaks[:, FWHM])
    weak = [at for at in np.argsort(clarities)[:_GLANCES] if clarities[at] < SAFE * charges[at]]
    trials = one_fewer(stage, weak, cost + (charges.max(initial=0) + 2 * close) * stage.unit)
    trials += one_more(stage, _GLANCES, cost - close * stage.unit)
    return sorted((trial for trial in trials if -stage.gain(trial) < close), key=stage.score)


def with_count(search: Search, starts: Sequence[Spectrum], count: int) -> Spectrum:
    """The closest fit of so many peaks that steps and exchanges reach from any of the starts."""
    ends = []
    for spectrum in starts:
        for _ in range(2 * abs(len(spectrum) - count) + 2):
            stage = Stage(search.signal, spectrum, strict=True)
            stage.refit()
            if len(stage.best.spectrum) > count:
                trials = one_fewer(stage, _weakest(stage, _TRIES))
            else:
                trials = one_more(stage, _TRIES) if len(stage.best.spectrum) < count else []
            stage.best = trials[0] if trials else stage.best
            stage.refit()
            before = stage.best
            if search.choose_terms(stage) and len(stage.best.spectrum) < len(before.spectrum):
                stage.best = before
            spectrum = stage.best.spectrum
            if not trials:
                break
        if len(spectrum) == count:
            ends.append(_exchanged(stage))
    if not ends:
        raise InputError(
            f"These points have no room for {count} peaks: after {len(spectrum)}, no further one "
            "improves the fit. Ask for fewer, or leave the number to be found."
        )
    stage = Stage(search.signal, ends[0], strict=True)
    return min(map(stage.trial_of, ends), key=stage.score).spectrum


def fewest(search: Search, spectrum: Spectrum) -> Spectrum:
    """Under correlated noise: the fewest peaks whose own residuals call for no more.

    Further peaks fit the noise, which then looks whiter, so that they seem to be needed.
    """
    richest = Stage(search.signal, spectrum)
    most = _ALMOST_AS_CLOSE * (richest.best.cost + richest.within)
    fewer, none = spectrum, spectrum.with_peaks(spectrum.peaks[:0])
    if len(spectrum) and richest.scatter.memory == 1 and len(search.signal.rows.x) < _FEW_ROWS:
        bare = Stage(search.signal, search.fitted(none))
        if bare.scatter.memory > 1 and is_plainer(search, bare.best.spectrum, spectrum, _SWALLOWED):
            return spectrum if bare.gain(bare.trial_of(spectrum)) > 0 else bare.best.spectrum
    while richest.scatter.memory > 1 and 0 < len(fewer) <= _MOST_RECOUNTED:
        stage = Stage(search.signal, fewer, richest.scatter, strict=True)
        trials = one_fewer(stage, _weakest(stage, _TRIES))
        if not trials or trials[0].cost + stage.within > _ALMOST_AS_CLOSE * most:
            break
        stage.best = trials[0]
        fewer = _exchanged(stage)
        if stage.best.cost + stage.within > most:
            break
        plainer = Stage(search.signal, fewer)
        if plainer.gain(plainer.trial_of(spectrum)) <= 0:
            spectrum = fewer
    return spectrum


def is_plainer(
    search: Search, spectrum: Spectrum, other: Spectrum, factor: float = _ALMOST_AS_CLOSE
) -> bool:
    """Whether it has fewer peaks than the other, and a cost within this factor."""
    stage = Stage(search.signal, other)
    own, most = (trial.cost + stage.within for trial in (stage.trial_of(spectrum), stage.best))
    return len(spectrum) < len(other) and own < factor * most


def _exchanged(stage: Stage) -> Spectrum:
    """Add a peak and remove another, while that helps."""
    for _ in range(_MOST_EXCHANGES if len(stage.best.spectrum) else 0):
        richer, before, trials = one_more(stage, _TRIES)[:_GLANCES], stage.best, []
        for stage.best in richer:
            trials += one_fewer(stage, _weakest(stage, _TRIES), before.cost)
        stage.best = before
        trials = [trial for trial in trials if len(trial.spectrum) == len(before.spectrum)]
        if not trials or stage.gain(best := min(trials, key=_cost)) < _NEW:
            break
        stage.best = best
    return stage.best.spectrum


def edited(search: Search, spectrum: Spectrum, edit: Edit) -> Spectrum | None:
    """With a peak added at x, or without the one nearest to it. None if that cannot be."""
    action, x = edit
    stage = Stage(search.signal, spectrum, strict=True)
    if action == "remove":
        distances = np.abs(spectrum.peaks[:, POSITION] - x)
        under = np.flatnonzero(distances < _CLICKED * spectrum.peaks[:, FWHM])
        trials = one_fewer(stage, sorted(under.tolist(), key=distances.__getitem__)[:1])
        return stage.whole(trials[0].spectrum).spectrum if trials else None
    rows, at = search.signal.rows, np.array([x])
    usual = np.median(spectrum.peaks[:, FWHM]) if len(spectrum) else stage.length / 10
    rise = abs(np.interp(x, rows.x, rows.y) - spectrum.background(at)[0]) + stage.unit**0.5
    starts = [
        start
        for share in _START_WIDTHS
        for start in stage.with_peak(rise, x, max(share * usual, 2 * rows.spacing(at)[0]))
    ]
    trials = []
    for gone, new in starts:
        start = spectrum.with_peaks(np.vstack([np.delete(spectrum.peaks, gone, 0), new]))
        trial = Stage(search.signal, start, stage.scatter).refit(100).spectrum
        added = trial.peaks[-len(new) :]
        stayed = np.abs(added[:, POSITION] - x) < np.maximum(added[:, FWHM], usual / 2)
        if len(trial) > len(spectrum) and stayed.any() and added[:, HEIGHT].all():
            trials.append(stage.trial_of(trial))
    return min(trials, key=_cost).spectrum if trials else None
