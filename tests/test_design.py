"""Rules of the design that import-linter cannot see."""

import inspect
import re

import numpy as np
from astropy import constants
from shared_files import ROOT
from small_surveys import assert_holds, smooth_map, some_planets

import occ
from occ.analysis.settings import Settings
from occ.support.constants import AU_PER_SOLAR_RADIUS, EARTH_RADII_PER_SOLAR_RADIUS

SOURCE = ROOT / "src/occ"
TABLES_OF_NAMES = {SOURCE / "support/name_columns.py", SOURCE / "tables/catalogs.py"}


def test_keplers_column_names_stay_in_its_folder():
    files = [
        path for path in SOURCE.rglob("*") if re.fullmatch(r"\.(py[ix]?|pxi|toml)", path.suffix)
    ]
    naming = {path for path in files if re.search("kepid|koi_", path.read_text(encoding="utf-8"))}
    assert {path for path in naming if "kepler" not in path.parts} == TABLES_OF_NAMES


def test_seed_has_one_default():
    public = [getattr(occ, name) for name in occ.__all__]
    classes = [each for each in public if inspect.isclass(each)]
    methods = [member for each in classes for member in vars(each).values()]
    signatures = [inspect.signature(each) for each in public + methods if inspect.isfunction(each)]
    defaults = [each.parameters["seed"].default for each in signatures if "seed" in each.parameters]
    assert len(defaults) > 12
    assert set(defaults) == {Settings.model_fields["seed"].default}


def test_the_suns_radius_is_astropys():
    ours = [EARTH_RADII_PER_SOLAR_RADIUS, AU_PER_SOLAR_RADIUS]
    theirs = [constants.R_sun.to_value(unit) for unit in ("R_earth", "au")]
    np.testing.assert_allclose(ours, theirs, rtol=1e-12)


def test_a_user_can_add_a_shape():
    class Tilted(occ.OneAxisFactor):
        def default_priors(self):
            return {"tilt": occ.Uniform(-3, 3)}

        def log_shape(self, parameters, logs):
            return parameters * logs

    model = occ.PowerLaw("period", 50, 400) * Tilted("radius", 0.75, 2.5)
    assert isinstance(model, occ.Model)
    fit = occ.fit_population(some_planets(), smooth_map(), model, target_ess=500)
    assert_holds(fit.estimates()["tilt"], 1)
