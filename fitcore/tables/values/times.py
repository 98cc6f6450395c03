"""How dates, times of day and durations are spelled. Like numbers, they are parsed by shape."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitcore.tables.values.numbers import whole_numbers

_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, None)
}
_NAME = r"(?P<name>[^\W\d_]{3,10})\.?"
_DAY = r"(?P<day>00?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>0000|00)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_CLOCK = (
    r"(?P<hour>0{1,6}):(?P<minute>00)(?::(?P<second>00))?(?:(?P<point>[.,:])(?P<fraction>0+))?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
    r"(?: ?(?:z|utc|gmt))?(?: ?(?P<zone_sign>[+-])(?P<zone_hour>00):?(?P<zone_minute>00)?)?"
)
_DATES = (
    r"(?P<year>0000)(?P<gap>[-/.])(?P<month>00?)(?P=gap)(?P<day>00?)",
    rf"(?P<first>00?)(?P<gap>[-/]|\. ?)(?P<other>00?)(?P=gap){_YEAR}",
    rf"{_DAY}[-/ ]?{_NAME}[-/, ]*{_YEAR}",
    rf"{_NAME}[-/ ]{_DAY}[-/, ]+{_YEAR}",
    rf"(?P<year>0000)[-/ ]{_NAME}(?:[-/ ]{_DAY})?",
    # Jan-24 is a month, but Jan 24 may as well be a day.
    rf"{_NAME}(?! 00$)[-/ ']+{_YEAR}",
    r"(?P<year>0000)年(?P<month>00?)月(?:(?P<day>00?)日)?",
    r"(?P<year>0000)(?:[-/]|[- ]?m)(?P<month>00?)",
    r"(?P<month>00?)[-/](?P<year>0000)",
    r"(?P<year>0000)[- ]?q(?P<quarter>0)",
    r"q(?P<quarter>0)[-/ ](?P<year>0000)",
    r"(?P<year>0000)[- ]?w(?P<week>00?)",
)
_CLOCK_AFTER_DATE = re.compile(rf"(?:t|_|,? +|^)(?:(?P<sign>[-+])(?=0+:))?{_CLOCK}$")
_SPELLED_DURATION = re.compile(
    r"(?=.*[dhm].*0)(?:(?P<days>0{1,5}) ?d ?)?(?:(?P<hour>0{1,6}) ?(?P<spelled>h) ?)?"
    r"(?:(?P<minute>00?) ?m(?:in)? ?)?(?:(?P<second>00?)(?:[.,](?P<fraction>0+))? ?s)?"
)
_DOTTED_DAYS = re.compile(r"(?P<days>0{1,3})\.(?P<hour>00):(?P<minute>00):(?P<second>00)")
_WHOLE_PATTERNS = (
    rf"{_WEEKDAY}{_NAME} +{_DAY} {_CLOCK} (?P<year>0000)",
    r"(?P<year>0000)(?P<month>00)(?P<day>00)[t_](?P<hour>00)(?P<minute>00)(?P<second>00)z?",
)
_DAY_COUNT = r"(?P<days_sign>-)?(?P<days>0{1,5})(?: days?,?|d)"
_MICROSECONDS = {
    "days": 86_400_000_000,
    "hour": 3_600_000_000,
    "minute": 60_000_000,
    "second": 1_000_000,
}


@dataclass(frozen=True)
class TimeShape:
    """`spans` says where each numeric field stands, and `words` holds the other fields."""

    spans: dict[str, tuple[int, int]]
    words: dict[str, str]

    @property
    def dated(self) -> bool:
        return "year" in self.spans

    @property
    def order_unknown(self) -> bool:
        """Whether only convention tells the day from the month."""
        return "first" in self.spans

    @property
    def two_part_clock(self) -> bool:
        """Whether it may be hours and minutes as well as minutes and seconds."""
        return set(self.spans) == {"hour", "minute"} and not {"half", "spelled"} & set(self.words)

    @property
    def colon_digits(self) -> int:
        """How many follow a colon in the place of a decimal mark, as in 10:20:30:250."""
        return len(range(*self.spans["fraction"])) if self.words.get("point") == ":" else 0

    def with_days(self, letters: NDArray[np.uint8]) -> "TimeShape | None":
        """This shape as days:hours:minutes:seconds, if all these cells can be that."""
        parts = ("hour", "minute", "second", "fraction")
        if {*self.spans} != {*parts} or self.colon_digits != 2 or "half" in self.words:
            return None
        spans = {new: self.spans[old] for new, old in zip(_MICROSECONDS, parts, strict=True)}
        hours, seconds = (whole_numbers(letters[:, slice(*spans[n])]) for n in ("hour", "second"))
        return TimeShape(spans, self.words) if hours.max() < 24 and seconds.max() < 60 else None

    def values(
        self, letters: NDArray[np.uint8], day_first: bool, unpadded: bool = False
    ) -> NDArray[Any]:
        """Dates or durations from rows of ASCII codes; NaT where no such time exists.

        With `unpadded` milliseconds, 10:20:30:5 is 5 of them past the second.
        """
        fields = {
            name: whole_numbers(letters[:, start : min(stop, start + 6)])
            for name, (start, stop) in self.spans.items()
        }
        elapsed = self._elapsed(fields, len(letters), unpadded and self.colon_digits > 0)
        return self._days(fields, day_first) + elapsed if self.dated else elapsed

    def seasons(self, letters: NDArray[np.uint8]) -> NDArray[np.int64] | None:
        """The first years, if every cell is like 2009/10 and so names no month."""
        if set(self.spans) != {"year", "month"}:
            return None
        year, month = (whole_numbers(letters[:, slice(*self.spans[n])]) for n in ("year", "month"))
        return year if ((year + 1) % 100 == month).all() else None

    def _elapsed(self, fields: dict[str, Any], count: int, in_ms: bool) -> NDArray[np.timedelta64]:
        parts: dict[str, Any] = {name: fields.get(name, 0) for name in _MICROSECONDS}
        if "fraction" in fields and "second" not in fields and not self.dated:
            parts.update(hour=0, minute=parts["hour"], second=parts["minute"])
        valid = (fields.get("minute", 0) < 60) & (parts["second"] <= 60)
        if self.dated:
            valid &= parts["hour"] <= 24
        if "half" in self.words:
            parts["hour"] = parts["hour"] % 12 + 12 * (self.words["half"] == "p")
        if "days_sign" in self.words:
            parts["days"] = -parts["days"]
        total = np.zeros(count, np.int64) + sum(
            parts[n] * size for n, size in _MICROSECONDS.items()
        )
        if "fraction" in fields:
            start, stop = self.spans["fraction"]
            total += fields["fraction"] * (1000 if in_ms else 10 ** max(6 - (stop - start), 0))
        if "zone_hour" in fields:
            zone = (fields["zone_hour"] * 60 + fields.get("zone_minute", 0)) * 60_000_000
            if self.words["zone_sign"] == "-" and "second" not in fields:
                # 08:00-09:00 is a stretch of time. Beside a date, a true offset hardly varies.
                moves_on = len(set(zone.tolist())) > 2 and np.mean(zone > total) > 0.5
                valid &= self.dated and not moves_on
            total -= zone if self.words["zone_sign"] == "+" else -zone
        if self.words.get("sign") == "-":
            total = -total
        return np.where(valid, total.astype("m8[us]"), np.timedelta64("NaT", "us"))

    def _days(self, fields: dict[str, Any], day_first: bool) -> NDArray[Any]:
        year = fields["year"]
        if self.spans["year"][1] - self.spans["year"][0] == 2:
            year = year + np.where(year < 69, 2000, 1900)
        if "week" in fields:
            # An ISO year starts on the Monday on or before 4 January.
            fourth = calendar_dates(year, 1, 4)
            weekday = (fourth.astype("M8[D]").astype(np.int64) + 3) % 7
            mondays = fourth + (7 * (fields["week"] - 1) - weekday).astype("m8[D]")
            return np.where(fields["week"] <= 53, mondays, np.datetime64("NaT", "us"))
        if self.order_unknown:
            day, month = (fields["first"], fields["other"])[:: 1 if day_first else -1]
        elif "quarter" in fields:
            day, month = 1, 3 * fields["quarter"] - 2
        else:
            day = fields.get("day", 1)
            month = _MONTHS[self.words["name"]] if "name" in self.words else fields["month"]
        return calendar_dates(year, month, day)


def calendar_dates(year: Any, month: Any, day: Any) -> NDArray[np.datetime64]:
    """Dates from arrays of whole numbers; NaT where the calendar has no such day."""
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + np.asarray(day - 1).astype("m8[D]")
    valid = (month >= 1) & (month <= 12) & (year >= 1) & (days.astype("M8[M]") == months)
    return np.where(valid, days.astype("M8[us]"), np.datetime64("NaT", "us"))


def time_shape(shape: str) -> TimeShape | None:
    lowered = shape.lower()
    if len(lowered) != len(shape) or shape.count("0") < 2:
        return None
    if spelled := _SPELLED_DURATION.fullmatch(lowered) or _DOTTED_DAYS.fullmatch(shape):
        return _fields_of(spelled)
    if len(shape) > 14 and (whole := _first_match(_WHOLE_PATTERNS, lowered)):
        return _fields_of(whole)
    clock = _CLOCK_AFTER_DATE.search(lowered)
    if clock and not clock.start():
        return _fields_of(clock)
    date = lowered[: clock.start()] if clock else lowered
    found = _first_match((*_DATES, _DAY_COUNT) if clock else _DATES, date, _WEEKDAY)
    return _fields_of(found, *filter(None, [clock])) if found else None


def _first_match(patterns: tuple[str, ...], text: str, prefix: str = "") -> re.Match[str] | None:
    for pattern in patterns:
        found = re.fullmatch(prefix + pattern, text)
        if found and found.groupdict().get("name", "may") in _MONTHS:
            return found
    return None


def _fields_of(*matches: re.Match[str]) -> TimeShape:
    found = [(name, text, m) for m in matches for name, text in m.groupdict().items() if text]
    return TimeShape(
        {name: match.span(name) for name, text, match in found if text[0] == "0"},
        {name: text for name, text, _ in found if text[0] != "0"},
    )
