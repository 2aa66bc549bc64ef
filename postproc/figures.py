"""Numbers and lists as messages show them."""

from collections.abc import Sequence


def number(value: float, digits: int = 4) -> str:
    """Rounded to significant digits, but never short of the whole part."""
    return f"{value:.0f}" if 10**digits - 0.5 <= abs(value) < 1e7 else f"{value + 0.0:.{digits}g}"


def seconds(value: float) -> str:
    """A duration, in the unit that suits its size."""
    return f"{number(value * 1e3, 3)} ms" if 0 < value < 0.5 else f"{number(value)} s"


def joined(items: Sequence[object], word: str = "and", *, most: int | None = None) -> str:
    """`a, b and c`. Beyond `most` items, `a, b and 7 more`."""
    names = [str(item) for item in items[:most]]
    if len(names) < len(items):
        names.append(f"{len(items) - len(names)} more")
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
