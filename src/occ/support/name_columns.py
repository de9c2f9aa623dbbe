"""The columns that name stars and planets. To match another mission's stars, add its key here."""

# Each key, most trusted first, and the catalog's prefix that may stand before its numbers.
STAR_KEYS = {"kepid": "kic|kplr", "tic": "tic", "epic": "epic|ktwo", "hostname": ""}
PLANET_NAMES = ("kepoi_name", "toi", "ctoi", "pl_name", "tce_id")
