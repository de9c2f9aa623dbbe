"""A search's chance for each planet, its maps and its simulations are one model."""

import numpy as np
import pandas as pd
import pytest
from fits_files import write_pair
from small_surveys import assert_holds, power_laws

import occ

STARS = occ.simulate_stars(40)
PERIOD, RADIUS = np.array([0.4, 3, 49.9, 50, 170, 420]), np.array([0.8, 1.5, 2.5, 12])


def every_planet(stars):
    grid = pd.MultiIndex.from_product([stars["kepid"], PERIOD, RADIUS])
    return grid.to_frame(index=False, name=["kepid", "period", "radius"])


class Bright(occ.Search):
    def detection(self, stars, planets):
        hosts = stars.iloc[self.host_rows(stars, planets)]
        depth = (planets["radius"].to_numpy() / hosts["radius"].to_numpy()) ** 2
        return np.clip(depth / 9, 0, 1)


@pytest.mark.parametrize(
    "options",
    [{}, {"efficiency": "gamma"}, {"smear": False}, {"vetting": None}, {"noise": "files"}],
    ids=str,
)
def test_keplers_map_is_the_sum_of_its_detections(shared, options, tmp_path):
    stars = STARS
    if "noise" in options:
        stars, options = STARS[:2], {"noise": tmp_path}
        for kepid in stars["kepid"]:
            write_pair(tmp_path, kepid)
    search, planets = (
        occ.KeplerSearch(**options),
        every_planet(stars).sample(frac=1, random_state=1),
    )
    planets["chance"] = search.detection(stars[::-1], planets)
    summed = planets.pivot_table("chance", "period", "radius", aggfunc="sum")
    eta = search.completeness(stars, PERIOD, RADIUS, backend="numpy")
    np.testing.assert_allclose(eta["detection"], summed, rtol=1e-9, atol=1e-12)
    same = occ.summed_completeness(stars, PERIOD, RADIUS, backend="numpy", **options)
    assert eta.identical(same)


def test_a_planets_own_mes_replaces_the_mean_over_impact_parameters():
    planets = pd.DataFrame({"period": 10.0, "radius": 2.0, "expected_mes": [0, 8.5, 25]})
    found = occ.KeplerSearch("gamma", vetting=None).detection(STARS[:1], planets)
    np.testing.assert_allclose(found, [0, 0.94 * 0.559, 0.94], atol=0.002)


def test_planets_need_their_hosts():
    search, planets = occ.KeplerSearch("gamma"), every_planet(STARS)
    with pytest.raises(occ.InputError, match="a host that is not in"):
        search.detection(STARS[:9], planets)
    with pytest.raises(occ.InputError, match="names their hosts"):
        search.detection(STARS, planets.drop(columns="kepid"))


def test_a_users_own_search_gives_maps_and_simulations():
    stars = occ.simulate_stars(3000).drop(columns="kepid")
    box = {"period": (1, 10), "radius": (1, 4)}
    truth = {"f0": 2, "alpha": -1, "beta": 0}
    survey = occ.simulate_survey(power_laws(box), truth, stars, search=Bright(), impostors=False)
    grid = [np.geomspace(*limits, 12) for limits in box.values()]
    fit = occ.fit_population(
        survey.candidates, Bright().completeness(survey.stars, *grid), power_laws(box)
    )
    for name, value in truth.items():
        assert_holds(fit.estimates()[name], value)
    assert fit.rate().upper < 1.2 * fit.rate().lower


def test_a_search_that_gives_no_chance_is_refused():
    class Wrong(occ.Search):
        def detection(self, stars, planets):
            return planets["radius"].to_numpy()

    with pytest.raises(occ.InputError, match="from 0 to 1"):
        Wrong().completeness(STARS, PERIOD, RADIUS)


def test_the_simulator_asks_the_search(monkeypatch):
    truth = {"f0": 9, "alpha": 0, "beta": -1}
    monkeypatch.setattr(occ.KeplerSearch, "detection", lambda _, stars, p: 1.0 * (p["radius"] < 1))
    found = occ.simulate_survey(power_laws(), truth, 3000, impostors=False).candidates
    assert len(found) > 10
    assert found["radius"].max() < 1


def test_the_truth_prints_and_answers_like_a_fit():
    survey = occ.simulate_survey(
        power_laws(), {"f0": 2, "alpha": -1, "beta": -1}, 99, impostors=False
    )
    assert "gamma_earth" in repr(survey.truth)
    assert "99 stars" in repr(survey)
    assert survey.truth.rate(period=(50, 100)).median == pytest.approx(2 / 3)
    assert survey.truth.parameters["alpha"] == survey.truth.estimates()["alpha"].median == -1
