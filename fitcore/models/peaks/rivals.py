"""Explanations that no single step of the search leads to.

Dips for peaks, another shape, a plainer baseline and a form for each peak are each searched apart,
and compared under one noise. The last three only where the first search hints at them.
"""

from dataclasses import replace

import numpy as np

from fitcore.models.peaks.proposals import curvatures
from fitcore.models.peaks.search import Search, excess
from fitcore.models.peaks.shapes import SHAPES, Shape
from fitcore.models.peaks.solver import Rows
from fitcore.models.peaks.spectrum import FORM, FWHM, Spectrum
from fitcore.models.peaks.stage import BROAD, PLAIN_TERMS, Signal

# Skews beyond this, of both the values and the curvature, leave no doubt which way peaks point.
_CLEAR_SKEW = 0.4
# The curvature is judged at the finest scale where its mean square is so many times the noise's.
_CLEAR_CURVATURE = 6.0
# In χ²: a row of dips is much like a row of peaks, so they must win by this much, and by so much
# more or less for each unit of skew.
_DIPS_CHARGE, _SKEW_CHARGE = 2.0, 10.0
# In χ²: a scout that gains less leads nowhere.
_LEAD = 20.0
# The rounds that a challenger is given.
_SHORT = 2
_KIN = ("gaussian", "lorentzian", "pseudo_voigt", "voigt")
# A scout must close this share of the gap, and only the second where peaks look like patches.
_PROMISE, _HINT = 0.5, 0.1
# The terms with which a baseline starts when it takes the place of all broad peaks.
_SMOOTH_TERMS = 8
# In the wider one's FWHM, how near two peaks are if they are nested; and factors on the count.
_NESTED, _SOME_ADDED, _MANY_ADDED = 0.3, 1.25, 1.4


def completed(search: Search, first: Spectrum) -> Spectrum:
    """The best spectrum of this shape, from its first guesses."""
    spectrum = search.settled(first)
    broad = spectrum.peaks[:, FWHM] > BROAD * np.ptp(spectrum.span)
    if search.most_terms > PLAIN_TERMS and 0 < broad.sum() < len(spectrum) - 1:
        smooth = spectrum.with_peaks(spectrum.peaks[~broad]).with_terms(_SMOOTH_TERMS)
        if other := _challenger(search, smooth, spectrum):
            spectrum = search.settled(other)
    if len(spectrum.baseline) > PLAIN_TERMS >= search.fewest_terms:
        plain = replace(search, most_terms=PLAIN_TERMS)
        if _suspects_baseline(spectrum) and (
            other := _challenger(plain, first.with_terms(PLAIN_TERMS), spectrum)
        ):
            spectrum = search.settled(other)
    if FORM in spectrum.common and len(spectrum) > 1:
        common = tuple(column for column in spectrum.common if column != FORM)
        starts = [replace(start, common=common) for start in (spectrum, first) if len(start) > 1]
        for start in starts if len(spectrum) > len(first) else starts[:1]:
            scout = search.fitted(start)
            near = excess(search.signal, scout, spectrum) < 0 or _leads(
                search, scout, first, spectrum
            )
            if near and (other := _challenger(search, scout, spectrum)):
                spectrum = search.settled(other)
    return spectrum


def _suspects_baseline(spectrum: Spectrum) -> bool:
    """Whether it has the terms to mimic a peak, or a peak is broad enough to trade with it."""
    broad = (spectrum.peaks[:, FWHM] > BROAD * np.ptp(spectrum.span)).any()
    return bool(broad or len(spectrum.baseline) > PLAIN_TERMS + 1 or not len(spectrum))


def _challenger(search: Search, start: Spectrum, rival: Spectrum) -> Spectrum | None:
    """What a short search from `start` finds, if it beats the rival."""
    most = min(search.most_peaks, len(rival) * 5 // 4 + 2)
    other = replace(search, most_peaks=most, rounds=_SHORT).settled(start)
    return other if len(other) and excess(search.signal, other, rival) < 0 else None


def _leads(
    search: Search, scout: Spectrum, first: Spectrum, best: Spectrum | None, share: float = _PROMISE
) -> bool:
    """Whether a scout closes this share of the gap from `first` to the best, or to the noise."""
    signal = search.signal
    scatter = signal.scatter(scout if best is None else best)
    own, ahead = (signal.cost(each, scatter.scale) / scatter.variance for each in (first, scout))
    goal = (
        len(signal.rows.x) if best is None else signal.cost(best, scatter.scale) / scatter.variance
    )
    return bool(own - ahead > max(share * (own - goal), _LEAD))


def pointing(search: Search, empty: Spectrum) -> float:
    """1 for peaks, and -1 for dips."""
    signal = search.signal
    skews = _skews(signal)
    if min(skews) > _CLEAR_SKEW or max(skews) < -_CLEAR_SKEW:
        return float(np.sign(skews[0]))
    turned = replace(search, signal=signal.flipped())
    peaks, dips = search.first(empty), turned.first(empty)
    if _leads(search, peaks, dips.flipped(), None) and sum(skews) > 0:
        return 1.0
    if _leads(turned, dips, peaks.flipped(), None) and sum(skews) < 0:
        return -1.0
    if excess(signal, dips.flipped(), peaks) < 0:
        dips = turned.settled(dips)
        peaks = _challenger(search, peaks, dips.flipped()) or peaks
    else:
        peaks = search.settled(peaks)
        dips = _challenger(turned, dips, peaks.flipped()) or dips
    charge = _DIPS_CHARGE + _SKEW_CHARGE * np.clip(sum(skews), -1, 1)
    return -1.0 if excess(signal, dips.flipped(), peaks) < -charge else 1.0


def _skews(signal: Signal) -> list[float]:
    rows = signal.rows
    u = np.linspace(-1, 1, len(rows.x))
    values = rows.y - np.polynomial.Polynomial.fit(u, rows.y, 2)(u)
    scales = [c / e for _, c, e, _ in curvatures(Rows(rows.x, values, np.ones(len(u))), 1.0)]
    noise = _CLEAR_CURVATURE * np.mean(scales[0] ** 2) if scales else 0.0
    clear = next((each for each in scales if np.mean(each**2) > noise), values)
    return [float(np.mean((each / (np.std(each) or 1.0)) ** 3)) for each in (values, clear)]


def reshaped(spectrum: Spectrum, shape: Shape) -> Spectrum:
    """The same heights, positions and widths, with one form for all."""
    peaks = np.column_stack([spectrum.peaks[:, :FORM], np.full(len(spectrum), shape.usual_form)])
    common = (*(column for column in spectrum.common if column != FORM), *[FORM] * bool(shape.form))
    return replace(spectrum, shape=shape, peaks=peaks[:, : FORM + bool(shape.form)], common=common)


def best_shape(search: Search, first: Spectrum, own: Spectrum | None = None) -> Spectrum:
    """`own` is the completed `first`, if that is at hand.

    The pseudo-Voigt scouts for all the shapes from the Gaussian to the Lorentzian.
    """
    signal, best = search.signal, own
    others = [SHAPES[name] for name in ("pseudo_voigt", "tailed") if name != first.shape.name]
    scouts = [search.fitted(reshaped(first, shape)) for shape in others] if len(first) else []
    if scouts[1:] and excess(signal, *scouts) > 0:
        scouts.reverse()
    if own is None and scouts and _leads(search, scouts[0], first, None):
        best = completed(search, _closest_kin(search, scouts[0]))
        best = _challenger(search, first, best) or best
    else:
        best = plain = completed(search, first) if own is None else own
        share = _HINT if _is_patched(plain, first) else _PROMISE
        for scout in scouts:
            if own is None and len(plain):
                start = search.fitted(reshaped(plain, scout.shape))
                best = completed(search, start) if excess(signal, start, best) < 0 else best
            promising = _leads(search, scout, first, plain, share)
            if promising and (other := _challenger(search, _closest_kin(search, scout), best)):
                best = completed(search, other)
    if best is not own and best.shape is not first.shape:
        best = _closest_kin(search, best)
        if best.shape is first.shape:
            # The answer is then the one that asking for this shape gives.
            return completed(search, first) if own is None else own
    return best


def _closest_kin(search: Search, mixed: Spectrum) -> Spectrum:
    """The same peaks in whichever shape, from the Gaussian to the Lorentzian, fits them best."""
    best = mixed
    for name in _KIN if mixed.shape.name in _KIN else ():
        start = reshaped(mixed, SHAPES[name])
        if start.shape.form and mixed.shape.form:
            start = replace(mixed, shape=start.shape)
        if name != mixed.shape.name:
            best = _better(search, best, search.fitted(start))
    return best


def may_be_misshapen(spectrum: Spectrum, first: Spectrum) -> bool:
    return len(spectrum) > _SOME_ADDED * len(first) or _is_patched(spectrum, first)


def _is_patched(spectrum: Spectrum, first: Spectrum) -> bool:
    """Whether peaks seem to make up for a wrong shape: many were added, or some are nested."""
    _, position, fwhm = spectrum.sorted().peaks.T[:FORM]
    nested = np.diff(position) < _NESTED * np.maximum(fwhm[1:], fwhm[:-1])
    return bool(nested.sum() > _HINT * len(nested)) or len(spectrum) > _MANY_ADDED * len(first) + 1


def _better(search: Search, spectrum: Spectrum, other: Spectrum) -> Spectrum:
    return other if excess(search.signal, other, spectrum) < 0 else spectrum
