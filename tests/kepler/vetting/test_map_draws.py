"""A map made with a fitted vetting completeness carries that fit's posterior."""

import numpy as np
import pytest

import occ
from occ.missions.kepler.vetting.models import Rate

STARS = occ.simulate_stars(2500, seed=1)
PERIOD, RADIUS = np.geomspace(5, 480, 9), np.geomspace(0.6, 6, 12)
MAPS = {
    "by histogram": (occ.summed_completeness, STARS, PERIOD, RADIUS, {}),
    "star by star": (occ.summed_completeness, STARS[:50], PERIOD, RADIUS, {}),
    "reference": (occ.summed_completeness, STARS[:50], PERIOD, RADIUS, {"backend": "numpy"}),
    "fine radii": (occ.summed_completeness, STARS, PERIOD, np.linspace(1, 3, 600), {}),
    "grazing": (occ.summed_completeness, STARS, PERIOD, RADIUS, {"grazing": True}),
    "instellation by teff": (
        occ.instellation_completeness,
        STARS,
        np.geomspace(0.3, 30, 6),
        RADIUS,
        {"by": {"teff": [3000, 3500, 5400, 6000]}},
    ),
}


def single_draw(fit, index):
    """The draw that ``fit.rate_draws`` gives at this index, as a vetting function."""
    parameters = dict(zip(fit.facts.parameters, fit._vectors(1000)[index].tolist(), strict=True))
    rate = Rate(fit.facts.function, parameters, "vetting")
    np.testing.assert_allclose(rate(300, 9), fit.rate_draws(300, 9)[index])
    return lambda period, mes: rate(period, np.minimum(mes, 30))


@pytest.mark.parametrize("kind", MAPS)
def test_each_draw_is_the_map_of_that_draw_of_the_fit(vetting, kind):
    make, *arguments, options = MAPS[kind]
    eta = make(*arguments, "gamma", vetting, **options)
    assert eta.sizes["draw"] == 1000
    assert eta.sizes["mode"] <= 7
    shifts = np.tensordot(eta["mode_weights"].values, eta["total_modes"].values, axes=1)
    # As a function of the user's, like the single draws, so that it is interpolated as they are.
    central = make(*arguments, "gamma", lambda p, mes: vetting(p, mes), **options)["total"].values
    counts = central > 0.01 * central.max(axis=-1, keepdims=True)
    for index in (0, 421, 999):
        single = make(*arguments, "gamma", single_draw(vetting, index), **options)["total"].values
        error = (shifts[index] - (single - central))[counts] / shifts.std(axis=0)[counts]
        assert np.sqrt(np.mean(error**2)) < 0.06
        assert np.abs(error).max() < 0.25


def test_the_draws_leave_the_central_map_alone_and_can_be_switched_off(vetting):
    drawn, few, bare = (
        occ.summed_completeness(STARS, PERIOD, RADIUS, "gamma", vetting, **options)
        for options in ({}, {"vetting_draws": 30}, {"vetting_draws": 0})
    )
    assert few.sizes["draw"] == 30
    assert set(bare.sizes) == set(drawn["total"].dims) == {"period", "radius"}
    for name in ("detection", "total"):
        np.testing.assert_allclose(drawn[name], bare[name], rtol=1e-5, atol=1e-9)


def test_draws_do_not_depend_on_the_threads(vetting):
    search = occ.KeplerSearch("gamma", vetting)
    one, three = (search.completeness(STARS, PERIOD, RADIUS, workers=count) for count in (1, 3))
    assert one.identical(three)


def test_a_map_on_which_nothing_is_found_needs_no_draws(vetting):
    eta = occ.summed_completeness(STARS, [0.1, 0.2], RADIUS, "gamma", vetting)
    assert not eta["total"].any()
    assert "draw" not in eta.sizes


@pytest.mark.parametrize("draws", [-1, 2.5, True, 10**9])
def test_a_bad_number_of_draws_is_refused(draws):
    with pytest.raises(occ.InputError, match="vetting_draws"):
        occ.KeplerSearch(vetting_draws=draws)
