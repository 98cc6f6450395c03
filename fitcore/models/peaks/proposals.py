"""Where peaks may be: first guesses, the cells that the search works on, and the best additions.

First guesses are the runs of significant downward curvature, from the finest scale to the coarsest.
Further ones come from the score test: what a Gaussian of some place and width would gain once all
present coordinates have made room for it. That finds a shoulder which its neighbour has swallowed.
"""

from collections.abc import Iterator

import numpy as np

from fitcore.arrays import Floats, Ints
from fitcore.models.peaks.shapes import gaussian
from fitcore.models.peaks.solver import Descent, Rows, firsts_of, inverse_root
from fitcore.models.peaks.spectrum import FWHM, POSITION, Spectrum

FWHM_PER_SIGMA = 2.355
# In standard deviations: curvature that makes a first guess, and a bump that earns finer cells.
_CLEAR, _NOTABLE = 5.0, 3.6
# This share of normal noise is within so many standard deviations.
_CALM_SHARE, _CALM_SIZE = 0.4, 0.524
# Noise has levelled off once it grows by less than this in an octave, and has so much more to grow.
_LEVELLED, _PLATEAU_SLACK = 1.25, 1.3
# As multiples of the finest noise: the most that correlated noise reaches, where nothing rises so
# many times above it and where something does; and what is assumed under a crowd of peaks.
_HIGHEST_NOISE, _RISE, _USUAL_NOISE = (12.0, 60.0), 3.0, 2.0
_SMOOTHING = (1.2, 1.7)
# Cells in the FWHM of a peak, over so many FWHM on each side; and in the whole range.
_CELLS_PER_FWHM, _FINE_REACH, _FEWEST_CELLS = 6.0, 1.5, 100
# In cells: the FWHM of the narrowest Gaussian that is scored. Each next is so much wider.
_NARROWEST, _WIDER = 2.0, 1.7
_SCORED_AT_ONCE = 128


def _halved(values: Floats) -> Floats:
    return np.asarray(values[:-1:2] + values[1::2])


def curvatures(rows: Rows, variance: float) -> Iterator[tuple[Floats, Floats, Floats, float]]:
    """At each scale, x, the downward curvature per row², its standard error, and the scale."""
    weights = rows.scale**2 / variance
    x, sums = rows.x, rows.y * weights
    while len(x) >= 16:
        for sigma in _SMOOTHING:
            t = np.arange(-(half := int(4 * sigma)), half + 1) / sigma
            bell = np.exp(-t * t / 2)
            kernel = bell * (bell @ t**2 / bell.sum() - t * t) / (bell.sum() * sigma**2)
            means = np.pad(sums / weights, half, "reflect", reflect_type="odd")
            errors = np.convolve(np.pad(1 / weights, half, "edge"), kernel**2, "valid") ** 0.5
            yield x, np.convolve(means, kernel, "valid"), errors, sigma
        x, sums, weights = _halved(x) / 2, _halved(sums), _halved(weights)


def first_guesses(rows: Rows, variance: float, coloured: bool) -> Floats:
    """Rows of height, position and FWHM, the clearest first.

    Noise that may be `coloured` is measured at each scale, from the calmest rows.
    """
    found: list[list[float]] = []
    scales = list(curvatures(rows, variance))
    levels = _noise_levels([c / e for _, c, e, _ in scales]) if coloured else np.ones(len(scales))
    for (x, curvature, errors, sigma), level in zip(scales, levels, strict=True):
        clarity = curvature / (errors * level)
        ends = np.flatnonzero(np.diff(clarity > 0, prepend=False, append=False))
        if not ends.size:
            continue
        highest = np.maximum.reduceat(clarity, ends[::2])
        for first, last in ends.reshape(-1, 2)[highest > _CLEAR].tolist():
            low, high = x[max(first - 1, 0)], x[min(last, len(x) - 1)]
            inside = [peak for peak in found if low <= peak[POSITION] <= high]
            # Curvature changes sign one sigma from the top. Noise cuts a faint run short.
            seen = (last - first) / 2
            own, top = max(seen**2 - sigma**2, 0.5) ** 0.5, clarity[first:last].max()
            if inside[1:] or (inside and not inside[0][3] < min(top, 2 * _CLEAR)):
                continue
            part = curvature[first:last]
            fwhm = FWHM_PER_SIGMA * own * (high - low) / (last - first + 1)
            peak = [part.max() * seen**3 / own, part @ x[first:last] / part.sum(), fwhm, top]
            if inside:
                inside[0][:] = peak
            elif fwhm > 0:
                found.append(peak)
    return np.array(sorted(found, key=lambda peak: -peak[3])).reshape(-1, 4)[:, :3]


def _noise_levels(clarities: list[Floats]) -> Floats:
    """Correlated noise grows with the scale and levels off. What grows after that is signal."""
    levels = np.array([np.quantile(np.abs(each), _CALM_SHARE) for each in clarities]) / _CALM_SIZE
    levels = np.maximum(levels, 1.0)
    if len(levels) <= (octave := len(_SMOOTHING)):
        return np.asarray(levels)
    growth = levels[octave:] / levels[:-octave]
    flat = (growth < _LEVELLED) | (growth < np.append(growth[1:], np.inf))
    plateau = levels[octave + np.argmax(flat)]
    # A crowd of peaks levels off as well, but far higher, and nothing rises above it.
    if plateau > _HIGHEST_NOISE[bool(levels.max() > _RISE * plateau)]:
        plateau = _USUAL_NOISE
    return np.asarray(np.minimum(levels, _PLATEAU_SLACK * plateau))


def cell_starts(spectrum: Spectrum, x: Floats, standard: Floats) -> Ints:
    """Each cell's first row. Cells are fine near peaks, and where `standard` residuals rise."""
    count = len(x)
    density = np.full(count, min(_FEWEST_CELLS / count, 1.0))
    position, fwhm = spectrum.peaks[:, POSITION], spectrum.peaks[:, FWHM]
    for reach, cells in ((_FINE_REACH, _CELLS_PER_FWHM), (3 * _FINE_REACH, _CELLS_PER_FWHM / 3)):
        ends = np.searchsorted(x, [position - reach * fwhm, position + reach * fwhm])
        for first, last in ends.T.tolist():
            near = density[max(first - 1, 0) : last + 1]
            np.maximum(near, 2 * reach * cells / max(last - first, 1), out=near)
    size, notable = 1, max(_NOTABLE, (2 * np.log(count)) ** 0.5 - 0.3)
    while size * _FEWEST_CELLS < 2 * count:
        pairs = standard[1:] + standard[:-1]
        tops = np.flatnonzero(pairs[1:-1] > notable * (2 * size) ** 0.5) + 1
        # A broad misfit is seen in broad cells, so only a rise above its surroundings counts.
        around = (pairs[np.maximum(tops - 3, 0)] + pairs[np.minimum(tops + 3, len(pairs) - 1)]) / 2
        for top in tops[pairs[tops] - around > notable * (2 * size) ** 0.5].tolist():
            near = density[max(top - 3, 0) * size : (top + 5) * size]
            np.maximum(near, 1 / size, out=near)
        standard, size = pairs[::2], 2 * size
    return np.flatnonzero(np.diff(np.cumsum(np.minimum(density, 1.0)).astype(int), prepend=-1))


def additions(descent: Descent, rows: Rows) -> Floats:
    """Rows of height, position, FWHM and expected fall in cost: the best first, and well apart."""
    spectrum, x = descent.spectrum, rows.x
    position, fwhm = _dictionary(rows, spectrum)
    jacobian = np.add.reduceat(spectrum.jacobian(x), firsts_of(spectrum.slots())) * rows.scale
    taken = inverse_root(descent).T @ jacobian
    residuals = (rows.y - spectrum.value(x)) * rows.scale
    residuals -= (taken @ residuals) @ taken
    pull, room = np.empty((2, len(position)))
    for start in range(0, len(position), _SCORED_AT_ONCE):
        some = slice(start, start + _SCORED_AT_ONCE)
        ends = (position - 3 * fwhm)[some].min(), (position + 3 * fwhm)[some].max()
        near = slice(*np.searchsorted(x, ends))
        bells = gaussian((x[near] - position[some, None]) / fwhm[some, None]) * rows.scale[near]
        shared, whole = bells @ taken[:, near].T, np.vecdot(bells, bells)
        pull[some] = bells @ residuals[near]
        room[some] = np.maximum(whole - np.vecdot(shared, shared), 1e-7 * whole) + 1e-300
    gains = np.maximum(pull, 0) ** 2 / room
    chosen: list[list[float]] = []
    while gains[best := int(np.argmax(gains))] > 0 and len(chosen) < 2 * len(spectrum) + 8:
        chosen.append([pull[best] / room[best], position[best], fwhm[best], gains[best]])
        gains[np.abs(position - position[best]) <= np.minimum(fwhm, 2 * fwhm[best])] = 0
    return np.array(chosen).reshape(-1, 4)


def _dictionary(rows: Rows, spectrum: Spectrum) -> tuple[Floats, Floats]:
    """Positions and widths: a third of a width apart, for each of a series of widths."""
    x, length = rows.x, spectrum.span[1] - spectrum.span[0]
    if FWHM in spectrum.common and len(spectrum):
        return x, np.full(len(x), spectrum.peaks[0, FWHM])
    finest, positions, widths = _NARROWEST * rows.spacing(x), [], []
    width = max(min(finest.min(), length / 4), length * 1e-9)
    while width < length / 2:
        places = x[finest <= width * _WIDER**0.5] if width * _WIDER < length / 2 else x
        places = places[np.diff((places - x[0]) // (width / 3), prepend=-1) > 0]
        positions.append(places)
        widths.append(np.full(len(places), width))
        width *= _WIDER
    return np.concatenate(positions), np.concatenate(widths)
