"""The spatial sampler beside its twin and beside NUTS. The peers need the `peers` group."""

import json
import math
import subprocess
import sys
import time

import numpy as np
import pytest

import occ
from occ.kernels import serial_blas
from occ.sampling.convergence import ess

from .spatial_peers import Setting, numpyro_draws, nutpie_draws

# Every sampler pays for its own warm-up. Each peer has the best of the settings that were tried for
# it. On 40 x 40 we keep our default draws, while the peers spread their warm-up over more.
DRAWS = {"6x4": 5000, "40x40": 2500}
OUR_OPTIONS = {"6x4": {"draws": 5000}, "40x40": {}}
TARGETS = {"6x4": 10, "40x40": 15}
PEERS = {
    "6x4": {
        "nutpie": (nutpie_draws, Setting("partly centred", dense=True, warmup=500)),
        "numpyro": (numpyro_draws, Setting("centred", dense=True, warmup=500)),
    },
    "40x40": {
        "nutpie": (nutpie_draws, Setting("non-centred", dense=False, warmup=400, acceptance=0.9)),
        "numpyro": (
            numpyro_draws,
            Setting("partly centred", dense=False, warmup=300, acceptance=0.65),
        ),
    },
}
LARGE_FIT = """
import pathlib, re, time
import numpy as np
import occ

planets = occ.read_candidates(occ.fetch("petigura2013/planets.csv"))
completeness = occ.read_completeness(occ.fetch("petigura2013/completeness.csv"), 42557)
edges = {"period": np.geomspace(6.25, 400, 101), "radius": np.geomspace(1, 16, 101)}
began = time.perf_counter()
fit = occ.fit_spatial_rates(planets, completeness, edges)
seconds = time.perf_counter() - began
rhat = max(entry["rhat"] for entry in fit.summary().values() if isinstance(entry, dict))
assert fit.about["converged"] and rhat < 1.01
# Linux's own peak: getrusage would include that of the parent process.
status = pathlib.Path("/proc/self/status").read_text()
print(seconds, int(re.search("VmHWM:(.*)kB", status)[1]) * 1024 / 1e6)
"""


def problem(shared, grid):
    """The counts, the exposure and the design of Petigura's planets on a grid."""
    inputs = json.loads((shared / f"expected/spatial/corrected_{grid}.json").read_text())
    period, radius = np.log(inputs["period_edges"]), np.log(inputs["radius_edges"])
    logs = [(x[1:] + x[:-1] - x[0] - x[-1]) / 2 for x in (period, radius)]
    design = np.dstack(np.broadcast_arrays(1, logs[0][:, None], logs[1]))
    counts, exposure = (np.reshape(inputs[k], design.shape[:2]) for k in ("counts", "exposure"))
    return counts.astype(float), exposure, design


def least_ess(draws):
    return min(ess(values).min() for values in draws)


def our_speed(counts, exposure, design, seeds=5, **options):
    """Effective draws a CPU second, for the whole public call; the median over some seeds."""
    speeds = []
    for seed in range(seeds):
        began = time.process_time()
        fit = occ.fit_spatial(counts, exposure, design[..., 1:], seed=seed, workers=1, **options)
        seconds = time.process_time() - began
        names = "log_rate", "beta", "sigma2", "phi"
        speeds.append(least_ess(fit.posterior[name] for name in names) / seconds)
    return np.median(speeds), fit


@pytest.mark.parametrize("grid", DRAWS)
def test_against_the_twin(shared, benchmark, record, grid):
    counts, exposure, design = arrays = problem(shared, grid)
    benchmark.pedantic(occ.fit_spatial, (counts, exposure, design[..., 1:]), warmup_rounds=1)
    compiled, twin = our_speed(*arrays, 3)[0], our_speed(*arrays, 1, backend="numpy")[0]
    record(f"Spatial {grid}, default settings: least ESS per CPU second", compiled, "/s")
    record(f"Spatial {grid}: speed over the NumPy twin", compiled / twin, "x")


@pytest.mark.parametrize("grid", DRAWS)
def test_against_nuts(shared, record, grid):
    for name in "nutpie", "numpyro":
        pytest.importorskip(name)
    arrays = problem(shared, grid)
    ours, fit = our_speed(*arrays, seeds=9, **OUR_OPTIONS[grid])
    record(f"Spatial {grid}, occ: least ESS per CPU second", ours, "/s")
    sigma2, speeds = fit.draws("sigma2"), []
    for name, (sample, setting) in PEERS[grid].items():
        with serial_blas():
            draws, seconds = sample(*arrays, setting, DRAWS[grid])
        assert np.mean(draws["sigma"] ** 2) == pytest.approx(sigma2.mean(), abs=sigma2.std() / 5)
        speeds.append(least_ess(draws.values()) / seconds)
        record(f"Spatial {grid}, {name}: least ESS per CPU second", speeds[-1], "/s")
    ratio = ours / max(speeds)
    record(f"Spatial {grid}: speed over the better NUTS", ratio, "x", at_least=TARGETS[grid])


def test_the_papers_run(shared, benchmark, record):
    counts, _, design = problem(shared, "6x4")
    logs = design[..., 1:] + np.log([50, 4])
    thin = occ.fit_spatial(counts, 23, logs, priors="paper").about["sampler"]["thin"]
    options = {"priors": "paper", "draws": math.ceil(200_000 / 4 / thin)}
    fit = benchmark.pedantic(occ.fit_spatial, (counts, 23, logs), options, rounds=3)
    assert fit.posterior["phi"].size * fit.about["sampler"]["thin"] >= 200_000
    seconds = benchmark.stats["median"]
    record("Spatial paper's Model 1, 200,000 iterations", seconds, "s", at_most=0.5)


@pytest.mark.parametrize(("period", "radius"), [((50, 400), (0.75, 2.5)), ((1, 100), (1, 4))])
def test_the_gk_sample(shared, benchmark, record, period, radius):
    stars = occ.read_stars(occ.fetch("dr25/stars_gk.csv.gz"))
    planets = occ.read_candidates(
        occ.fetch("dr25/dr25_kois_archive.txt"), stars, occ.fetch("dr25/q1_q17_dr25_koifpp.txt")
    )
    box = {"period": period, "radius": radius}
    eta = occ.summed_completeness(stars, *map(occ.completeness_grid, box, box.values()))
    catalogs = occ.draw_catalogs(planets, occ.reliability(planets), seed=1)
    edges = {"period": np.geomspace(*period, 25), "radius": np.geomspace(*radius, 17)}
    fit = benchmark.pedantic(occ.fit_spatial_rates, (catalogs, eta, edges), rounds=3)
    assert not fit.warnings
    what = "Spatial GK stand-in, {}-{} d, 24 x 16 cells, 100 catalogs".format(*period)
    record(what, benchmark.stats["median"], "s", at_most=5)


def test_ten_thousand_cells(shared, record):
    output = subprocess.run([sys.executable, "-c", LARGE_FIT], stdout=subprocess.PIPE, check=True)
    seconds, megabytes = map(float, output.stdout.split())
    record("Spatial 100 x 100, to convergence", seconds, "s", at_most=60)
    record("Spatial 100 x 100, peak memory", megabytes, "MB", at_most=1000)
