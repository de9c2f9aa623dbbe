"""Small inputs whose right answers can be worked out by hand."""

import numpy as np
import pandas as pd
import xarray as xr

import occ

BOX = {"period": (50, 400), "radius": (0.75, 2.5)}


def power_laws(box=BOX):
    period, radius = (occ.PowerLaw(name, *limits) for name, limits in box.items())
    return period * radius


def exposure_at(period, radius):
    return 1500 * (period / 50) ** -0.8 / (1 + (1.2 / radius) ** 4)


def smooth_map(period=(1, 1000), radius=(0.2, 20), points=400):
    p, r = np.geomspace(*period, points), np.geomspace(*radius, points)
    total = exposure_at(p[:, None], r)
    return xr.Dataset(
        {"total": (("period", "radius"), total)}, {"period": p, "radius": r}, {"stars": 50_000}
    )


def draw_planets(density, box=BOX, seed=0):
    """Planets found by `smooth_map`, of a rate per unit ln(period) and ln(radius)."""
    random = np.random.default_rng(seed)
    low, high = np.log(list(box.values())).T
    points = np.exp(random.uniform(low, high, (200_000, 2)))
    weights = density(*points.T) * exposure_at(*points.T)
    count = random.poisson(weights.mean() * np.prod(high - low))
    chosen = random.choice(points, count, p=weights / weights.sum())
    return pd.DataFrame(chosen, columns=["period", "radius"])


def some_planets(seed=0, scale=0.1):
    return draw_planets(lambda period, radius: scale * radius * (period / 100) ** 0.2, seed=seed)


def assert_percentiles_match(found, expected, tolerance=0.2):
    """Within a share of the 16-84% half-width."""
    for name, entry in expected.items():
        half_width = (entry["upper"] - entry["lower"]) / 2
        for level in ("lower", "median", "upper"):
            assert abs(found[name][level] - entry[level]) < tolerance * half_width, (name, level)


def assert_holds(estimate, truth, probability=0.998):
    low, high = estimate.interval(probability)
    assert low < truth < high, f"{estimate} does not hold {truth}"


def assert_sums_agree(found, expected):
    """To 0.05% over the map, and 0.5% at each point above 1% of the peak along its last axis."""
    found, expected = np.asarray(found), np.asarray(expected)
    assert np.abs(found - expected).sum() <= 0.0005 * expected.sum()
    counts = expected > 0.01 * expected.max(axis=-1, keepdims=True)
    np.testing.assert_allclose(found[counts], expected[counts], rtol=0.005)
