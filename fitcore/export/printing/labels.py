"""Text for Matplotlib: users' labels with their markup, and fonts that have every letter."""

import html
import logging
import re
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from matplotlib import font_manager, ft2font
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.mathtext import MathTextParser
from matplotlib.text import Text

from fitcore.errors import InputError
from fitcore.results.text import printable

# Matplotlib brings the last of these, so that there always is one.
_FAMILIES = ("Arial", "Helvetica", "Liberation Sans", "DejaVu Sans")
_SCRIPT = re.compile(r"([_^])(?:\{([^{}]*)\}|([-+−]?\d+)|([^\W\d_])(?![^\W_]))")
# As in Pandoc, so that "$5 to $6" is no mathematics.
_MATH = re.compile(r"\$(?=\S)([^$]+)(?<=\S)\$(?!\d)")
_CODE_POINT = re.compile(r"Glyph (\d+)|U\+([0-9a-f]+)")
_UNUSUAL = re.compile(r"[^\0-\x7f]")
_UPRIGHT = re.compile(r"\\(?:mathrm|mathit|text|operatorname)(?=\{[^{}]*[^\0-\x7f])")


def literal(text: object) -> str:
    """From a chart's own text, which is escaped for Plotly."""
    lines = (printable(html.unescape(line)) for line in str(text).split("<br>"))
    return "\n".join(lines).replace("$", r"\$")


def typed(label: str) -> str:
    """With subscripts, superscripts, Greek by name, and any LaTeX between dollar signs."""
    parts = _MATH.split(printable(label))
    texts = (as_math(part) if at % 2 else _with_scripts(part) for at, part in enumerate(parts))
    return "".join(texts)


def as_math(latex: str) -> str:
    """As it was typed if Matplotlib cannot set it."""
    # These styles have a font of their own, which lacks most scripts.
    latex = _UPRIGHT.sub(r"\\mathregular", latex)
    with suppress(ValueError, RecursionError):
        # Which fonts have its letters is settled later.
        MathTextParser("path").parse(f"${_UNUSUAL.sub('a', latex)}$")
        return f"${latex}$"
    return f"${latex}$".replace("$", r"\$")


def _with_scripts(text: str) -> str:
    def script(found: re.Match[str]) -> str:
        inner = re.sub(r"([ %#_$])", r"\\\1", "".join(filter(None, found.groups()[1:])))
        return as_math(rf"{found[1]}{{\mathregular{{{inner}}}}}")

    text = re.sub(r"\\([A-Za-z]+) ?", _greek, text)
    return _SCRIPT.sub(script, text.replace("$", r"\$"))


def _greek(found: re.Match[str]) -> str:
    case, name = "CAPITAL" if found[1][0].isupper() else "SMALL", found[1].upper()
    with suppress(KeyError):
        letter = unicodedata.lookup(f"GREEK {case} LETTER {name.replace('LAMBDA', 'LAMDA')}")
        return letter + found[0][1 + len(name) :]
    return found[0]


def set_fonts(part: Artist) -> None:
    """Give all its text the fonts that it needs."""
    for axis in part.findobj(Axis):
        # Ticks have no text until it is asked for.
        axis.get_majorticklabels()
    for text in part.findobj(Text):
        if not text.get_text().isascii():
            text.set_fontfamily(families := families_for(text.get_text()))
            # Text with mathematics in it is set in one font, which must be the rarest.
            text.set_fontfamily(families[::-1] if "$" in text.get_text() else families)


@contextmanager
def refusing_boxes() -> Iterator[None]:
    """Matplotlib draws a box for a letter that it cannot find, and only warns or logs."""

    def refuse(record: logging.LogRecord) -> bool:
        if "does not have a glyph" in record.getMessage():
            raise UserWarning(record.getMessage())
        return True

    logger = logging.getLogger("matplotlib.mathtext")
    logger.addFilter(refuse)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Glyph .* missing from", UserWarning)
            yield
    except UserWarning as told:
        if not (code := _CODE_POINT.search(str(told))):
            raise
        raise InputError(
            f"{chr(int(code[1] or '0') or int(code[2], 16))} cannot be set in this label. One with "
            "subscripts or mathematics has a single font: leave those out, or keep to one script."
        ) from None
    finally:
        logger.removeFilter(refuse)


def families_for(text: str) -> list[str]:
    """The usual font, and then any on this computer that has letters which it lacks."""
    families: list[str] = []
    missing = {ord(letter) for letter in text if letter.isprintable()}
    for family, letters in _fonts():
        if missing & letters or not families:
            families.append(family)
        if not (missing := missing - letters):
            return families
    lacking = "".join(dict.fromkeys(letter for letter in text if ord(letter) in missing))
    raise InputError(
        f"No font on this computer has {lacking[:20]}. Install one, "
        "such as Noto Sans CJK, or type other labels."
    )


def _fonts() -> Iterator[tuple[str, frozenset[int]]]:
    known = {font.name for font in font_manager.fontManager.ttflist}
    for family in (name for name in _FAMILIES if name in known):
        yield _font(str(font_manager.findfont(family)))
    # Matplotlib's list of fonts is as old as its first run.
    for path in sorted(
        font_manager.findSystemFonts(), key=lambda path: ("bold" in path.lower(), path)
    ):
        yield _font(path)


@cache
def _font(path: str) -> tuple[str, frozenset[int]]:
    try:
        font = ft2font.FT2Font(path)
        if font.family_name not in {each.name for each in font_manager.fontManager.ttflist}:
            font_manager.fontManager.addfont(path)
        return font.family_name, frozenset(font.get_charmap())
    except (OSError, RuntimeError, NotImplementedError):
        return "", frozenset()
