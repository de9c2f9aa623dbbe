"""The sizes past which we refuse at once, rather than exhaust the machine."""

from numbers import Integral

from occ.support.errors import InputError

TABLE_ROWS = 5_000_000
TABLE_BYTES = 2_000_000_000
MAP_CELLS = 25_000_000
MAP_SIDE = 100_000
GRID_CELLS = 65_536
CATALOGS = 100_000
DRAWS = 10_000_000
# The most numbers in any one array of draws or catalogs: 1.6 GB of floats.
ARRAY_VALUES = 200_000_000


def check_limit(what: str, size: float, limit: int) -> None:
    """Refuse a size above its limit; ``what`` is a plural noun."""
    if size > limit:
        raise InputError(f"Too many {what}: {size:,.0f}, and the limit is {limit:,}.")


def check_count(what: str, count: object, limit: int, least: int = 1) -> int:
    """A user's number of draws, chains or the like."""
    if isinstance(count, bool) or not isinstance(count, Integral) or int(count) < least:
        raise InputError(f"{what} must be a whole number of at least {least}, not {count!r}.")
    check_limit(what, int(count), limit)
    return int(count)
