"""How many peaks there are, and where.

From first guesses, rounds of stepwise selection change the baseline's degree, remove peaks and add
peaks, until no change pays its charge. The noise is judged afresh in each round.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from fitcore.arrays import Floats
from fitcore.models.peaks.proposals import additions, first_guesses
from fitcore.models.peaks.scatter import scatter_of
from fitcore.models.peaks.solver import Descent, Rows, normal_equations
from fitcore.models.peaks.spectrum import FWHM, POSITION, Spectrum
from fitcore.models.peaks.stage import BROAD, PLAIN_TERMS, Signal, Stage, Start, Trial

_MOST_ROUNDS = 30
# As shares of a peak's charge: the score that earns a trial, and the clarity that spares one.
_PROMISING, SAFE = 0.45, 4.0
# In χ²: a peak is added only if it wins by this much, so that the next round cannot remove it.
MARGIN = 1.0
# In χ²: a local trial that loses by less is made again with everything free.
_CLOSE = 8.0
# Peaks that are still missing look like correlated noise. While a round of additions cuts the
# cost to the first share, they are not taken for it; the second holds for residuals whose variance
# is so many times the finest noise's.
_STILL_FALLING, _FAR_ABOVE = (0.5, 0.75), 1000.0
# A slower round stays on probation if it cuts the cost to the first share, and the residuals'
# variance is so many times the finest noise's.
_SLOW, _ROOM = 0.9, 20.0
# Meanwhile the rows count as so many independent ones for each peak.
_ROWS_PER_PEAK = 40
# In χ²: a round that gains so much has outdated its cells and its noise.
_STALE = 40.0
# Guesses that cut the cost by this factor are peaks, and those that do not may have missed some.
_CROWD = 6.0
# A round leaves to the next what gains under this share of its best addition, which may be an echo
# of that, and what lies within so many times the two widths of one.
_ECHO, _APART = 0.01, 1.5
# Two rounds have ended alike if their peaks lie in the same of so many parts of the range.
_PARTS = 300
# The baseline may gain so many terms at once, since a symmetric one has no use for every other.
_TERMS_AHEAD = 4


@dataclass(frozen=True, eq=False)
class Search:
    """The baseline has from `fewest_terms` to `most_terms` coefficients."""

    signal: Signal
    fewest_terms: int
    most_terms: int
    most_peaks: int
    rounds: int = _MOST_ROUNDS

    def first(self, empty: Spectrum) -> Spectrum:
        """The first guesses, fitted."""
        signal, rows = self.signal, self.signal.rows
        # With no curve yet, y's own differences show the noise, and its running mean the signal.
        level = np.convolve(np.pad(rows.y, 4, "edge"), np.ones(9) / 9, "valid")
        scatter = scatter_of(rows.y, level, rows.scale, signal.uneven, signal.least_variance)
        calm = Rows(rows.x, rows.y, scatter.scale)
        terms = min(max(self.fewest_terms, PLAIN_TERMS), self.most_terms)
        design = calm.basis(empty := empty.with_terms(terms)) * calm.scale

        def under(spectrum: Spectrum) -> tuple[Spectrum, float]:
            rest = (rows.y - spectrum.signal(rows.x)) * calm.scale
            baseline = np.asarray(np.linalg.lstsq(design.T, rest)[0], float)
            return replace(spectrum, baseline=baseline), np.sum((rest - baseline @ design) ** 2)

        def fitted(coloured: bool) -> tuple[Spectrum, float]:
            guesses = first_guesses(calm, scatter.variance, coloured)[: self.most_peaks]
            start = under(empty.plus(empty.new_peaks(*guesses.T)))[0]
            return under(Stage(signal, start, replace(scatter, memory=1.0)).refit(15).spectrum)

        spectrum, cost = fitted(scatter.memory > 1)
        # A crowd of narrow peaks can pass for correlated noise. But noise cannot be fitted so well.
        floor = _CROWD * max(len(level) * scatter.variance, signal.smoothed_cost)
        if scatter.memory > 1 and cost > max(under(empty)[1] / _CROWD, floor):
            crowd, left = fitted(False)
            spectrum = crowd if left < cost / _CROWD else spectrum
        return spectrum

    def fitted(self, spectrum: Spectrum) -> Spectrum:
        return Stage(self.signal, spectrum).refit(20).spectrum

    def settled(self, spectrum: Spectrum) -> Spectrum:
        """Rounds of changes, until one leads to nothing new."""
        seen: set[tuple[int, ...]] = set()
        spectrum = self._grown(spectrum)
        for _ in range(self.rounds):
            stage = Stage(self.signal, spectrum)
            descent = self.pruned(stage)
            spectrum = descent.spectrum
            places = np.searchsorted(self.signal.rows.x, spectrum.sorted().peaks[:, POSITION])
            mark = (len(spectrum.baseline), *(places * _PARTS // len(self.signal.rows.x)).tolist())
            if mark in seen:
                break
            seen.add(mark)
            if not self._add(stage, descent) and not self._is_stale(stage):
                break
            spectrum = stage.best.spectrum
        else:
            return self.pruned(Stage(self.signal, spectrum)).spectrum
        return spectrum

    def _is_stale(self, stage: Stage) -> bool:
        """Whether the fit has moved so far that its cells and its noise no longer hold."""
        return stage.misfit(stage.first_cost) - stage.misfit(stage.best.cost) > _STALE

    def _grown(self, spectrum: Spectrum) -> Spectrum:
        """With all additions that cut the cost steeply, whatever the residuals seem to be.

        In a crowd one round has room for few, so a slow round may be redeemed by the next ones.
        """
        kept, allowed, count = spectrum, 1.0, len(self.signal.rows.x)
        for _ in range(self.rounds):
            stage = Stage(self.signal, spectrum)
            if stage.scatter.memory == 1:
                return spectrum
            descent = stage.refit()
            kept = descent.spectrum if kept is spectrum else kept
            before = stage.best.cost + stage.within
            if before < _CROWD * self.signal.smoothed_cost:
                break
            above = before / (count * stage.scatter.variance)
            far = bool(above > _FAR_ABOVE)
            stage.spare = count if far else max(stage.spare, _ROWS_PER_PEAK * (len(spectrum) + 4))
            self._add(stage, descent)
            stage.refit()
            self.choose_terms(stage)
            spectrum, left = stage.best.spectrum, (stage.best.cost + stage.within) / before
            if left <= _STILL_FALLING[far] * allowed:
                kept, allowed = spectrum, 1.0
            elif left < _SLOW and above > _ROOM:
                allowed *= _SLOW / left
            else:
                break
        return kept

    def pruned(self, stage: Stage) -> Descent:
        descent = stage.refit()
        for _ in range(_MOST_ROUNDS):
            if not (self._remove(stage, descent) or self.choose_terms(stage)):
                break
            descent = stage.refit()
        return descent

    def choose_terms(self, stage: Stage) -> bool:
        """Try the degree of baseline that the linearised fit favours."""
        spectrum = stage.best.spectrum
        now = len(spectrum.baseline)
        most = min(self.most_terms, now + _TERMS_AHEAD, now + int(stage.spare) // 3)
        if most <= self.fewest_terms:
            return False
        wide = spectrum.with_terms(most)
        normal = normal_equations(wide, stage.cells)
        lengths = np.sqrt(normal.diagonal()) + 1e-300
        try:
            root = np.linalg.cholesky(
                normal / lengths / lengths[:, None] + 1e-10 * np.eye(len(normal))
            )
        except np.linalg.LinAlgError:
            return False
        # The last row holds what each term gains after those before it.
        own = root[-most - 1 : -1, -most - 1 : -1] * lengths[-most - 1 : -1, None]
        gains = (root[-1, -most - 1 : -1] * lengths[-1] + wide.baseline @ own) ** 2
        left = np.append(np.cumsum(gains[::-1])[::-1], 0.0)
        costs = np.maximum(stage.best.cost + left - left[now], 0)
        counts = range(self.fewest_terms, most + 1)
        scores = {
            count: stage.misfit(costs[count]) + stage.terms_charge(spectrum, count)
            for count in counts
        }
        chosen = min(scores, key=scores.__getitem__)
        nearer = now + int(np.sign(chosen - now))
        tries = (count for count in dict.fromkeys([chosen, nearer]) if count != now)
        return any(stage.take(stage.whole(spectrum.with_terms(count))) for count in tries)

    def _best_of(self, stage: Stage, starts: Iterable[Start], allowed: float) -> Trial:
        """The best trial. One is given up once it cannot come near a rise of `allowed` in χ²."""
        goal = stage.best.cost + (allowed + _CLOSE) * stage.unit
        trials = []
        for start in starts:
            trials.append(stage.changed(*start, goal))
            if stage.gain(trials[-1]) > 0 and allowed > 0:
                break
        best = min(trials, key=stage.score)
        if -_CLOSE < stage.gain(best) <= 0 and len(best.spectrum) != len(stage.best.spectrum):
            return stage.whole(best.spectrum, goal)
        return best

    def removal(self, stage: Stage, at: int) -> Trial:
        spectrum = stage.best.spectrum
        others = spectrum.with_peaks(np.delete(spectrum.peaks, at, 0))
        allowed = stage.charge(spectrum) - stage.charge(others)
        best = self._best_of(stage, stage.without_peak(at), allowed)
        broad = spectrum.peaks[at, FWHM] > BROAD * stage.length and stage.gain(best) <= 0
        terms = min(len(spectrum.baseline) + 2, self.most_terms)
        if broad and terms > len(spectrum.baseline):
            goal = stage.best.cost + (allowed + _CLOSE) * stage.unit
            best = min(best, stage.whole(others.with_terms(terms), goal), key=stage.score)
        return best

    def _remove(self, stage: Stage, descent: Descent) -> bool:
        clarities, peaks, changed = stage.clarities(descent), descent.spectrum.peaks, False
        charges = stage.peak_charge(peaks[:, FWHM])
        doubtful = (clarities < SAFE * charges) | stage.bends(descent.spectrum)
        for at in sorted(np.flatnonzero(doubtful), key=clarities.__getitem__):
            mark = _mark(peaks[at])
            # A peak that an earlier removal has moved waits for its new clarity.
            now = np.flatnonzero((stage.best.spectrum.peaks == peaks[at]).all(axis=1))
            if now.size and mark not in stage.needed:
                if stage.take(self.removal(stage, int(now[0]))):
                    changed = True
                else:
                    stage.needed.add(mark)
        return changed

    def _add(self, stage: Stage, descent: Descent) -> bool:
        changed: list[tuple[float, float]] = []
        proposed = additions(descent, stage.cells)
        for height, position, fwhm, hoped in proposed.tolist():
            if hoped < _PROMISING * (charge := stage.peak_charge(fwhm)) * stage.unit:
                continue
            is_echo = changed and hoped < _ECHO * proposed[0, 3]
            if is_echo or len(stage.best.spectrum) >= self.most_peaks:
                break
            if any(abs(position - other) < _APART * (fwhm + width) for other, width in changed):
                continue
            starts = stage.with_peak(height, position, fwhm)
            trial = self._best_of(stage, starts, -charge)
            if stage.gain(trial) > MARGIN and stage.take(trial):
                changed.append((position, fwhm))
        return bool(changed)


def _mark(peak: Floats) -> tuple[int, int]:
    """The same for a peak that has moved or widened by less than about a tenth of its width."""
    octaves = round(8 * np.log2(peak[FWHM]))
    return octaves, round(10 * peak[POSITION] / 2 ** (octaves / 8))


def excess(signal: Signal, one: Spectrum, other: Spectrum) -> float:
    """How much worse one spectrum scores than another, under the noise of the closer fit."""
    closer = min(one, other, key=lambda each: signal.cost(each, signal.rows.scale))
    stage = Stage(signal, closer)
    return stage.score(stage.trial_of(one)) - stage.score(stage.trial_of(other))
