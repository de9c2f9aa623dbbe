"""The tables that come from a database, and the columns that we ask it for."""

from collections.abc import Sequence
from urllib.parse import urlencode

from occ.downloads.cache import Remote
from occ.tables.catalogs import CDPP_COLUMNS
from occ.tables.stars import LIMB_COEFFICIENTS

_ARCHIVE = "https://exoplanetarchive.ipac.caltech.edu/TAP/sync"
_VIZIER = "https://vizier.cds.unistra.fr/viz-bin/asu-tsv"
# A database may work for minutes before it sends its first row.
_QUERY_SECONDS = 300.0

_DR25_STARS = 200_038
_SUPPLEMENT_STARS = 197_096
_PROPERTIES = (
    "kepid",
    *("teff", "teff_err1", "teff_err2"),
    *("radius", "radius_err1", "radius_err2"),
    *("mass", "mass_err1", "mass_err2"),
    "logg",
    "feh",
)
_DR25_COLUMNS = (
    *_PROPERTIES,
    # No stage needs it, but the manual's own cuts do.
    "kepmag",
    *LIMB_COEFFICIENTS,
    *("dataspan", "dutycycle", "dutycycle_post", "timeoutsumry"),
    *CDPP_COLUMNS,
    *("cdppslplong", "cdppslpshrt"),
)
_BERGER_2018_COLUMNS = ("KIC", "Teff", "e_Teff", "R*", "E_R*", "e_R*", "Evol", "Bin")
_BERGER_2020_COLUMNS = (
    "KIC",
    *("Teff", "E_Teff", "e_Teff"),
    *("Rad", "E_Rad", "e_Rad"),
    *("Mass", "E_Mass", "e_Mass"),
    *("logg", "[Fe/H]", "GOF"),
)


def _archive(table: str, rows: int, columns: Sequence[str] = (), where: str = "") -> Remote:
    """A table of the NASA Exoplanet Archive: these columns of it, or else all."""
    query = f"select {','.join(columns) or '*'} from {table}"
    if where:
        query += f" where {where}"
    arguments = urlencode({"query": query, "format": "csv"}, safe=",*")
    return Remote(f"{_ARCHIVE}?{arguments}", None, rows, tuple(columns), _QUERY_SECONDS)


def _vizier(table: str, rows: int, columns: Sequence[str] = ()) -> Remote:
    """A table of VizieR: these columns of it, or else all."""
    wanted = {"-source": table, "-out": ",".join(columns) or "**", "-out.max": "unlimited"}
    arguments = urlencode(wanted, safe=",/")
    return Remote(f"{_VIZIER}?{arguments}", None, rows, tuple(columns), _QUERY_SECONDS)


# Each stellar catalog: who serves it, its name there, its rows, and the columns that we use.
_CATALOGS = {
    "q1_q17_dr25_ks.csv": (_archive, "q1_q17_dr25_ks", _DR25_STARS, _DR25_COLUMNS),
    "q1_q17_dr25_sup_ks.csv": (_archive, "q1_q17_dr25_sup_ks", _SUPPLEMENT_STARS, _PROPERTIES),
    "berger2018.tsv": (_vizier, "J/ApJ/866/99/table1", 177_911, _BERGER_2018_COLUMNS),
    "berger2020_table1.tsv": (_vizier, "J/AJ/159/280/table1", 186_548, ("KIC", "RUWE")),
    "berger2020_table2.tsv": (_vizier, "J/AJ/159/280/table2", 186_301, _BERGER_2020_COLUMNS),
}
QUERIES = {
    "dr25/q1_q17_dr25_koi.csv": _archive("q1_q17_dr25_koi", 8_054),
    "dr25/star_kic3429335.csv": _archive("q1_q17_dr25_ks", 1, _DR25_COLUMNS, "kepid=3429335"),
    **{
        f"dr25/{name}": ask(table, rows, columns)
        for name, (ask, table, rows, columns) in _CATALOGS.items()
    },
    **{
        f"dr25/all_columns/{name}": ask(table, rows)
        for name, (ask, table, rows, _) in _CATALOGS.items()
    },
}
