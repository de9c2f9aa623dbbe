"""The table of column names: what each publisher calls the things that we use."""

# The transit durations that Kepler's pipeline searched, in hours, and its noise at each.
KEPLER_DURATIONS = (1.5, 2, 2.5, 3, 3.5, 4.5, 5, 6, 7.5, 9, 10.5, 12, 12.5, 15)
CDPP_COLUMNS = tuple(f"rrmscdpp{hours:04.1f}".replace(".", "p") for hours in KEPLER_DURATIONS)

KEPLER_KEY = "kepid"
KOI_NAME = "kepoi_name"
KOI_PERIOD, KOI_MES, KOI_SCORE = "koi_period", "koi_max_mult_ev", "koi_score"
KOI_RATIO, KOI_RADIUS = "koi_ror", "koi_prad"
KEPLERS_VERDICT, ARCHIVES_VERDICT = "koi_pdisposition", "koi_disposition"
FPP_PERIOD = "fpp_koi_period"
