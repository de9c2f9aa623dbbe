"""Reads a stellar table under the names of the NASA Exoplanet Archive."""

import pandas as pd

from occ.support.columns import source_of
from occ.support.errors import InputError
from occ.survey.star_sets import refuse_repeated_stars
from occ.tables import catalogs
from occ.tables.names import (
    HOSTNAME,
    KEPLER_NUMBER,
    Known,
    adopt,
    clean_star_names,
)
from occ.tables.reading import Columns, Source, read_table

LIMB_COEFFICIENTS = tuple(f"limbdark_coeff{number}" for number in range(1, 5))
PROPERTIES = {
    "teff": Known(("iso_teff", "st_teff"), "K"),
    "radius": Known(("R*", "Rad", "Rstar", "iso_rad", "st_rad"), "solRad"),
    "mass": Known(("M*", "Mstar", "iso_mass", "st_mass"), "solMass"),
    "logg": Known(("log(g)", "iso_logg", "st_logg"), "dex(cm/s2)"),
    "feh": Known(("[Fe/H]", "__Fe_H_", "iso_feh", "st_met")),
}
FLAGS = {"Evol": Known(), "Bin": Known(), "RUWE": Known(), "GOF": Known(("iso_gof",))}
_KNOWN = {
    catalogs.KEPLER_KEY: KEPLER_NUMBER,
    "hostname": HOSTNAME,
    **PROPERTIES,
    **FLAGS,
    "dataspan": Known(unit="d"),
    "dutycycle": Known(unit=""),
    "dutycycle_post": Known(unit=""),
    **dict.fromkeys(("cdppslplong", "cdppslpshrt", "timeoutsumry", *LIMB_COEFFICIENTS), Known()),
    **dict.fromkeys(catalogs.CDPP_COLUMNS, Known(unit="1e-6")),
}


def read_stars(source: Source, columns: Columns = None) -> pd.DataFrame:
    """Read a table of stars, under the archive's names and in solar units.

    Berger's and VizieR's names are known, ``columns`` maps our names to any others, and columns
    that we do not use are kept. A value may be missing until a later stage needs it.
    """
    stars = adopt(read_table(source, columns), _KNOWN, "star")
    if not any(name in stars for name in _KNOWN):
        raise InputError(
            f"{source_of(stars)}: none of the columns ({', '.join(stars.columns[:5])}) is known as "
            'a star\'s. Name them, as in columns = {"hostname": "TIC", "radius": "Rs"}.'
        )
    stars = clean_star_names(stars, "star")
    refuse_repeated_stars(stars)
    return stars
