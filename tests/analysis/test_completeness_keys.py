"""The keys of [completeness] that describe the orbits and the vetting draws."""

import numpy as np
import pytest
from scipy import stats
from small_surveys import BOX

import occ
from occ.analysis.analysis_file import read_settings

GAMMA = 'efficiency = "gamma"'
BINNED = {"period_edges": [50, 400], "radius_edges": [0.75, 2.5]}


def run(survey, variation, **completeness):
    return occ.run(
        {
            "stars": {"table": survey.stars},
            "planets": {"table": survey.candidates},
            "completeness": {"efficiency": "gamma", **completeness},
            "reliability": {"false_alarm": "none", "catalogs": 5},
            "binned": BINNED,
            "variations": {"other": {"completeness": variation}},
        }
    )


def test_the_orbits_reach_the_map(survey):
    circular = {"eccentricity": "none", "grazing": False}
    analysis = run(survey, circular, eccentricity="rayleigh(scale=0.25)", grazing=True)
    grid = [occ.completeness_grid(*axis) for axis in BOX.items()]
    for found, options in [
        (analysis, {"eccentricity": stats.rayleigh(scale=0.25), "grazing": True}),
        (analysis.variations["other"], {}),
    ]:
        expected = occ.summed_completeness(survey.stars, *grid, "gamma", **options)
        np.testing.assert_allclose(found.completeness["total"], expected["total"])


def test_a_fitted_vetting_gives_draws_unless_they_are_switched_off(survey):
    fitted = {"injected": survey.tces.injected, "vetting_function": "logisticY0"}
    analysis = run(survey, {"vetting_draws": 0}, **fitted)
    assert analysis.completeness.sizes["draw"] == 1000
    assert "draw" not in analysis.variations["other"].completeness.sizes


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('eccentricity = "betta(1, 3)"', 'Did you mean "beta"'),
        ('eccentricity = "norm(0, 0.1)"', "are negative"),
        ("vetting_draws = -1", "completeness.vetting_draws"),
        ('map = "stars.csv"\ngrazing = true', "grazing applies only to Kepler's model"),
    ],
)
def test_bad_keys_are_refused_as_the_file_is_read(analysis_file, keys, message):
    with pytest.raises(occ.InputError, match=message):
        read_settings(analysis_file(GAMMA, keys))
