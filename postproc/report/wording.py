"""Names and figures as the summary and the report formats show them."""

import math

from postproc.figures import joined as joined
from postproc.figures import number as number
from postproc.figures import seconds as seconds
from postproc.verify import Peak

_FOR_PEOPLE = {"m": (1e3, "mm"), "rad": (180 / math.pi, "deg")}
# An uncertainty above this part of its value reads better as a range.
_WIDE = 0.25
# A peak below this part of its limit is the computer's rounding.
_DUST = 1e-9


def printable(text: object) -> str:
    """The text with control characters and invalid Unicode written as escapes."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def label(name: str) -> str:
    """A check's name in words: tcp_speed is tool speed."""
    return name.replace("tcp_", "tool ").replace("_", " ")


def sentence(text: str) -> str:
    """With a capital and a full stop. The name of a joint or a key keeps its letter case."""
    word = text.partition(" ")[0].rstrip(":,")
    text = text[:1].upper() + text[1:] if word.isalpha() and word.islower() else text
    return text if text.endswith((".", "?")) or not text else f"{text}."


def for_people(unit: str) -> tuple[float, str]:
    """The factor from an SI unit to the one in degrees or mm, and that unit."""
    length, per, time = unit.partition("/")
    factor, length = _FOR_PEOPLE.get(length, (1.0, length))
    return factor, length + per + time


def figures(peak: Peak, travel: tuple[float, float] | None = None) -> tuple[str, str, str]:
    """The peak's value with any uncertainty, its limit and their unit, in degrees and mm.

    `travel` is the joint's range, for a peak of position.
    """
    factor, unit = for_people(peak.unit)
    if travel and all(map(math.isfinite, travel)):
        limit = " to ".join(number(end * factor) for end in travel)
    elif peak.limit is not None:
        lower = peak.lower or (travel and peak.limit == travel[0])
        limit = ("≥ " if lower else "≤ " if travel else "") + number(peak.limit * factor)
    else:
        limit = ""
    value, doubt = peak.value * factor, (peak.uncertainty or 0.0) * factor
    if abs(peak.value) < _DUST * abs(peak.limit or 0):
        value = 0.0
    if doubt == math.inf:
        return (f"≥ {number(value)}" if value else "unknown"), limit, unit
    if not doubt > 1e-5 * abs(value):
        return number(value), limit, unit
    if doubt > _WIDE * value and value >= doubt:
        return f"{number(value - doubt, 3)} to {number(value + doubt, 3)}", limit, unit
    # At most four digits of the value and two of its uncertainty, which is rounded up.
    size = max(abs(value) / 100, doubt, 1e-5)
    places = max(1 - math.floor(math.log10(size)), 0)
    doubt = math.ceil(doubt * 10**places) / 10**places
    return f"{value:.{places}f} ± {doubt:.{places}f}", limit, unit


def against_limit(peak: Peak) -> str:
    """Such as 285.3 deg/s², limit 300."""
    value, limit, unit = figures(peak)
    return f"{value} {unit}".rstrip() + (f", limit {limit}" if limit else "")


def margin(peak: Peak) -> str:
    """The part of the limit that is left, rounded down. Nothing where its sign is in doubt.

    Above a lower bound it is the distance itself, since that bound may be zero.
    """
    if peak.usage is None:
        return ""
    if peak.lower:
        factor, unit = for_people(peak.unit)
        spare = peak.value - (peak.uncertainty or 0) - (peak.limit or 0)
        return f"{number(spare * factor, 3)} {unit}"
    exceeded = peak.uncertainty == math.inf and peak.usage > 1
    if not exceeded and abs(peak.value - (peak.limit or 0)) < (peak.uncertainty or 0):
        return ""
    if not peak.usage < 2:
        return f"{number(peak.usage, 2)}× limit" if math.isfinite(peak.usage) else "none"
    return f"{math.floor(round(1000 * (1 - peak.usage), 3)) / 10:.1f}%"
