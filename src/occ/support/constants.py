"""The constants that several parts share, each defined once."""

# Of every function, command and analysis file.
DEFAULT_SEED = 1

DAYS_PER_YEAR = 365.25
SOLAR_LOGG = 4.437
SOLAR_TEFF = 5778.0

# The IAU's nominal values (2015), which astropy uses too. The Earth's radius is the equatorial one.
_SOLAR_RADIUS_KM, _EARTH_RADIUS_KM, _AU_KM = 695_700.0, 6_378.1, 149_597_870.7
EARTH_RADII_PER_SOLAR_RADIUS = _SOLAR_RADIUS_KM / _EARTH_RADIUS_KM
AU_PER_SOLAR_RADIUS = _SOLAR_RADIUS_KM / _AU_KM

# From here on, a float no longer holds every whole number.
LARGEST_EXACT_FLOAT = 2**53
