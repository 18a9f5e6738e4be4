"""Times, rates and counts as people read them."""


def duration(microseconds: float) -> str:
    """Three significant digits in the unit that suits."""
    for unit, scale in (("s", 1e6), ("ms", 1e3), ("µs", 1.0)):  # noqa: B007
        if microseconds >= scale:
            break
    return f"{significant(microseconds / scale)} {unit}"


def significant(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
