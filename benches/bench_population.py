import multiprocessing
import statistics

import emcee
import numpy as np
import pytest
from released import beside_the_release
from timing import best_of, fastest

import occ
from occ import BrokenPowerLaw, CutoffPowerLaw, PowerLaw, TwoPeaks, kernels

MODEL = PowerLaw("period", 50, 400) * PowerLaw("radius", 0.75, 2.5)
GRID = np.linspace(50, 400, 57), np.linspace(0.75, 2.5, 61)


@pytest.fixture(scope="module")
def sample(shared):
    data = shared / "data/dr25"
    stars = occ.read_stars(data / "stars_gk.csv.gz")
    planets = occ.read_candidates(
        data / "dr25_kois_archive.txt", stars, fpp=data / "q1_q17_dr25_koifpp.txt"
    )
    return stars, planets, occ.draw_catalogs(planets, occ.reliability(planets), seed=1)


def grid_sum(planets, eta):
    """The paper's likelihood: the rate on every grid point, for one parameter vector."""
    inside = planets.query("50 <= period <= 400 and 0.75 <= radius <= 2.5")
    found, mesh = inside[["period", "radius"]].to_numpy().T, np.meshgrid(*GRID, indexing="ij")
    exposure = eta["total"].to_numpy() * np.diff(GRID[0])[0] * np.diff(GRID[1])[0]

    def log_likelihood(theta):
        f0, a, b = theta[0], theta[1] + 1, theta[2] + 1
        scale = f0 * a / (2.5**a - 0.75**a) * b / (400**b - 50**b)
        at_planets, on_grid = (scale * p ** (b - 1) * r ** (a - 1) for p, r in (found, mesh))
        return np.log(at_planets).sum() - (on_grid * exposure).sum()

    return log_likelihood


def test_one_log_likelihood(benchmark, record, monkeypatch, sample):
    stars, planets, _ = sample
    eta = occ.summed_completeness(stars, *GRID)
    vectors = np.random.default_rng(1).normal([0.6, 0.5, -0.7], [0.05, 0.3, 0.1], (512, 3))
    ours, twin = (
        occ.PoissonPosterior(planets, eta, MODEL, backend=b) for b in ("compiled", "numpy")
    )
    papers = grid_sum(planets, eta)
    batch = fastest(benchmark, lambda: ours(vectors), 200)
    with kernels.serial_blas():
        numpy, paper, single = best_of(
            20,
            lambda: twin(vectors),
            lambda: [papers(v) for v in vectors],
            lambda: [ours(v) for v in vectors],
        )
    record("Poisson log-likelihood, in a batch of 512", 1e6 * batch / len(vectors), "us")
    record("The same, against the paper's NumPy grid sum", paper / batch, "x", at_least=30)
    record("The same, against our NumPy twin", numpy / batch, "x")
    record("The same, one vector a call", 1e6 * single / len(vectors), "us")
    record("The paper's grid sum", 1e6 * paper / len(vectors), "us")
    for vectorize in (True, False):
        sampler = emcee.EnsembleSampler(32, 3, ours, vectorize=vectorize)
        (seconds,) = best_of(2, lambda s=sampler: s.run_mcmc(vectors[:32], 1000))
        record(f"A user's emcee, 32 walkers x 1,000 steps, vectorize={vectorize}", seconds, "s")


def test_a_users_process_pool(record, sample):
    stars, planets, _ = sample
    ours = occ.PoissonPosterior(planets, occ.summed_completeness(stars, *GRID), MODEL)

    def run(function, pool=None):
        sampler = emcee.EnsembleSampler(32, 3, function, pool=pool)
        return lambda: sampler.run_mcmc(ours.start(32), 300)

    with multiprocessing.get_context("spawn").Pool(2) as pool:
        serial, pooled, idle = best_of(3, run(ours), run(ours, pool), run(np.ndim, pool))
    record("A user's emcee in a pool of two processes, against none", pooled / serial, "x the time")
    record("The same, for a function that does nothing", idle / serial, "x the time")


@pytest.fixture(scope="module")
def setup(shared):
    """Code that any release can run, which makes ``planets``, ``catalogs`` and a wide ``eta``."""
    return f"""
from occ import BrokenPowerLaw, CutoffPowerLaw, PowerLaw, TwoPeaks
data = {str(shared / "data/dr25")!r}
stars = occ.read_stars(data + "/stars_gk.csv.gz")
planets = occ.read_candidates(
    data + "/dr25_kois_archive.txt", stars, fpp=data + "/q1_q17_dr25_koifpp.txt"
)
catalogs = occ.draw_catalogs(planets, occ.reliability(planets), seed=1)
grid = occ.completeness_grid("period", (0.5, 500)), occ.completeness_grid("radius", (0.25, 30))
eta = occ.summed_completeness(stars, *grid)
occ.fit_population(catalogs, eta, {MODEL!r}).summary()
"""


def test_one_vector_beside_the_release(record, setup):
    setup += f"log_prob = occ.PoissonPosterior(planets, eta, {MODEL!r})\n"
    setup += "vectors = list(log_prob.start(1000, seed=1))"
    _, gain = beside_the_release(setup, "list(map(log_prob, vectors))", rounds=30)
    record("PoissonPosterior, one vector a call, against the release", gain, "x", at_least=3)


def test_a_pooled_fit(benchmark, record, sample):
    stars, _, catalogs = sample
    eta = occ.summed_completeness(stars, *GRID)
    seconds = fastest(benchmark, lambda: occ.fit_population(catalogs, eta, MODEL, seed=1), 5)
    summary = occ.fit_population(catalogs, eta, MODEL, seed=1).summary()
    record("A fit pooled over 1,000 catalogs", seconds, "s", at_most=1)
    record(
        "Its smallest ESS",
        min(summary[k]["ess"] for k in ("f0", "alpha", "beta")),
        "",
        at_least=4000,
    )


def decay(radius, alpha, scale):
    return radius**alpha * np.exp(-radius / scale)


ALL_PERIODS, ALL_RADII = ("period", 0.5, 500), ("radius", 0.5, 16)
WIDE = PowerLaw(*ALL_PERIODS) * PowerLaw(*ALL_RADII)
VALLEY = CutoffPowerLaw("period", 1, 100) * TwoPeaks("radius", 1, 4)
OWN = occ.Density(
    decay, {"radius": (0.5, 16)}, {"alpha": occ.Uniform(-5, 5), "scale": occ.LogUniform(0.1, 99)}
)
FITS = {
    "power laws, all periods": (WIDE, None),
    "broken power laws, all periods": (
        BrokenPowerLaw(*ALL_PERIODS) * BrokenPowerLaw(*ALL_RADII),
        None,
    ),
    "cut-off x two peaks, 1-100 d": (VALLEY, None),
    "cut-off x two peaks, all periods": (CutoffPowerLaw(*ALL_PERIODS) * TwoPeaks(*ALL_RADII), None),
    "a user's density, all periods": (PowerLaw(*ALL_PERIODS) * OWN, None),
    "power laws x Teff, all periods": (WIDE * PowerLaw("teff", 3900, 6000), None),
    "power laws x stellar mass, all periods": (WIDE * PowerLaw("star_mass", 0.1, 3.7), None),
    "habitable zone": (
        PowerLaw("instellation", 0.2, 2.2)
        * PowerLaw("radius", 0.5, 2.5)
        * occ.HabitableZoneTeff("teff", 3900, 6000),
        None,
    ),
    "hierarchical power laws, 50-400 d": (MODEL, "radius"),
    "hierarchical power laws, all periods": (WIDE, "radius"),
    "hierarchical cut-off x two peaks, 1-100 d": (VALLEY, "radius"),
    "hierarchical cut-off x two peaks, all periods": (
        CutoffPowerLaw(*ALL_PERIODS) * TwoPeaks(*ALL_RADII),
        "radius",
    ),
}


@pytest.mark.parametrize("name", FITS)
def test_each_published_kind_of_fit(benchmark, record, sample, name):
    (stars, _, catalogs), (model, errors) = sample, FITS[name]
    (orbit, limits), (_, (low, high)), *host = model.region.items()
    summed = occ.summed_completeness if orbit == "period" else occ.instellation_completeness
    reach, fits = 1.8 if errors else 1, []

    def map_and_fit():
        grid = (
            occ.completeness_grid(orbit, limits),
            occ.completeness_grid("radius", (low / reach, high * reach)),
        )
        eta = summed(stars, *grid, by={key: np.linspace(*ends, 11) for key, ends in host} or None)
        fits.append(
            occ.fit_population(catalogs, eta, model, errors=errors, seed=len(fits)).summary()
        )

    record(f"Map, fit and summary: {name}", fastest(benchmark, map_and_fit, 2), "s", at_most=5)
    assert all(fit[key]["ess"] >= 4000 for fit in fits for key in model.priors)


SHAPED = {
    "broken power laws, all periods": FITS["broken power laws, all periods"][0],
    "cut-off x broken law, 1-100 d": CutoffPowerLaw("period", 1, 100)
    * BrokenPowerLaw("radius", 1, 6),
    "cut-off x two peaks, 1-100 d": VALLEY,
    "cut-off x two peaks, all periods": FITS["cut-off x two peaks, all periods"][0],
}


@pytest.mark.parametrize("errors", [None, "radius"])
@pytest.mark.parametrize("name", SHAPED)
def test_fits_beside_the_release(record, setup, name, errors):
    """Both stop at an ESS of 4,000. The time varies with the seed, so this is the mean of five."""
    fit = f"occ.fit_population(catalogs, eta, {SHAPED[name]!r}, errors={errors!r}, seed=round)"
    seconds, gain = beside_the_release(setup, fit, rounds=5, summary=statistics.mean)
    label = f"Fit{' with radius errors' if errors else ''}: {name}"
    record(label, seconds, "s")
    record(f"{label}, against the release", gain, "x", at_least=2)


def fine_bins(count):
    return {"period": np.geomspace(1, 400, count + 1), "radius": np.geomspace(0.8, 16, count + 1)}


def test_fine_bins(record, setup, sample):
    setup += f"edges = { {name: edges.tolist() for name, edges in fine_bins(100).items()} }"
    seconds, gain = beside_the_release(setup, "occ.fit_binned(catalogs, eta, edges).table()", 2)
    record("fit_binned and its table, 100 x 100", seconds, "s")
    record("The same, against the release", gain, "x", at_least=10)
    stars, _, catalogs = sample
    ends = fine_bins(1).items()
    eta = occ.summed_completeness(stars, *(occ.completeness_grid(*each) for each in ends))
    fits = (lambda n=n: occ.fit_binned(catalogs, eta, fine_bins(n)).table() for n in (100, 200))
    few, many = best_of(3, *fits)
    record("Four times the bins", many / few, "x the time", at_most=4)


def test_a_binned_table(benchmark, record, sample):
    stars, _, catalogs = sample
    edges = {"period": np.geomspace(0.5, 500, 11), "radius": np.geomspace(0.5, 16, 11)}

    def map_and_fit():
        eta = occ.summed_completeness(
            stars, *(occ.completeness_grid(k, v[[0, -1]]) for k, v in edges.items())
        )
        occ.fit_binned(catalogs, eta, edges, seed=1).summary()

    record(
        "Map, fit and summary: 10 x 10 bins, all periods",
        fastest(benchmark, map_and_fit, 2),
        "s",
        at_most=5,
    )
