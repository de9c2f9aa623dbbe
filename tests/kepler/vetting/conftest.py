import numpy as np
import pandas as pd
import pytest

import occ
from occ.missions.kepler.vetting.published import VETTING


@pytest.fixture(scope="session")
def stars():
    return pd.DataFrame({"kepid": np.arange(1000, 6000)})


@pytest.fixture(scope="session")
def detected_planets(stars):
    """Makes planets that thin out with period and MES, as Kepler's do."""

    def make(count, seed):
        random = np.random.default_rng(seed)
        period = 50 / (1 - random.random(count) * 0.9)
        mes = 7.1 + random.lognormal(1.6, 0.9, count)
        return pd.DataFrame(
            {
                "kepid": random.choice(stars["kepid"], count),
                "period": period,
                "mes": mes,
                "radius": 1.5 * np.sqrt(mes / 10) * random.lognormal(0, 0.15, count),
                "passed": random.random(count) < VETTING(period, mes),
            }
        )

    return make


@pytest.fixture(scope="session")
def tces(stars, detected_planets):
    return occ.simulate_tces(stars, detected_planets(200, 0), injections=15_000, seed=0)


@pytest.fixture(scope="session")
def vetting(tces, stars):
    return occ.fit_vetting(tces.injected, stars, seed=1)


@pytest.fixture(scope="session")
def false_alarms(tces, stars):
    return occ.fit_false_alarms(tces.observed, tces.inverted, tces.scrambled, stars, seed=1)
