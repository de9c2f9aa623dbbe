"""The questions that are put to a release's stored files, by that release and by every later one.

Run under a release, as ``python stored.py FOLDER``, this writes the files and its own answers.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import occ

BOX = {"period": (60, 180), "radius": (1.2, 2.2)}
STORED_STARS = pd.DataFrame(
    {"kepid": [11, 12], "radius": [0.7, 1.1], "mass": [0.7, 1.0], "cdppslplong": -0.25}
)


def _levels(estimate):
    return [estimate.lower, estimate.median, estimate.upper]


def _fit_answers(fit):
    answers = {"rate": _levels(fit.rate(**BOX)), "total": _levels(fit.rate())}
    if isinstance(fit, occ.PopulationFit):
        answers["aic"] = [fit.aic]
        answers["check"] = fit.check("radius")["predicted"].tolist()
        answers["cool"] = _levels(fit.rate(teff=(4000, 5000)))
    else:
        answers["table"] = fit.table()[["planets", "lower", "median", "upper"]].values.tolist()
    if isinstance(fit, occ.SpatialFit):
        answers["outside"] = _levels(fit.rate(period=(40, 60)))
    return answers


def analysis_answers(analysis):
    """Numbers from every part of an analysis, by a path that names each."""
    answers = {"completeness": [float(analysis.completeness["total"].sum())]}
    for name, table in analysis.tables.items():
        answers[f"tables/{name}"] = [len(table), *table.select_dtypes("number").sum().tolist()]
    for name, rate in analysis.rate_fits.items():
        answers[f"rate_fits/{name}"] = [float(rate(300, 9)), rate.rate_draws(300, 9).std()]
    for estimator, treatments in analysis.fits.items():
        for treatment, fit in treatments.items():
            for name, values in _fit_answers(fit).items():
                answers[f"{estimator}/{treatment}/{name}"] = values
    for variation, other in analysis.variations.items():
        answers |= {f"{variation}/{path}": x for path, x in analysis_answers(other).items()}
    return answers


def store_answers(store, sun=1.0):
    """``sun`` is the solar radius of the release that is matched, in units of the present one."""
    stars = STORED_STARS.assign(radius=sun * STORED_STARS["radius"])
    grid = [3, 60, 365], [1, 1.5, 3]
    eta = occ.summed_completeness(stars, *grid, "gamma", noise=store)
    return eta["detection"].values.tolist()


def _analysis():
    model = occ.PowerLaw("period", 50, 400) * occ.PowerLaw("radius", 1, 2.5)
    survey = occ.simulate_survey(model, {"f0": 12, "alpha": 0.5, "beta": -0.8}, 800, seed=1)
    tces = survey.tces
    edges = {"period_edges": [50, 400], "radius_edges": [1, 1.6, 2.5]}
    region = {"period": [50, 400], "radius": [1, 2.5], "teff": [3900, 6000]}
    return occ.run(
        {
            "stars": {"table": survey.stars, "where": "teff > 4200"},
            "planets": {"table": survey.candidates},
            "completeness": {
                "efficiency": "gamma",
                "injected": tces.injected,
                "vetting_function": "logisticY0",
            },
            "reliability": {
                "observed": tces.observed,
                "inverted": tces.inverted,
                "scrambled": tces.scrambled,
                "effectiveness": "constant",
                "observed_rate": "constant",
                "catalogs": 8,
            },
            "population": region | {"target_ess": 100, "host_bins": 2},
            "binned": edges,
            "spatial": edges | {"subdivide": 2, "catalogs": 2, "draws": 40},
            "rates": {"warm": {name: list(limits) for name, limits in BOX.items()}},
            "variations": {"flat prior": {"population": {"priors": {"f0": {"uniform": [0, 99]}}}}},
        }
    )


def write(folder):
    from fits_files import write_pair

    with tempfile.TemporaryDirectory() as scratch:
        _analysis().write(scratch, report=False)
        (folder / "analysis.nc").write_bytes(Path(scratch, "analysis.nc").read_bytes())
        summary = json.loads(Path(scratch, "summary.json").read_bytes())
        for kepid in STORED_STARS["kepid"]:
            write_pair(Path(scratch), kepid, level=kepid)
        occ.pack_noise(STORED_STARS, folder / "noise-store", folder=scratch)
    (folder / "noise-store" / ".lock").unlink(missing_ok=True)
    answers = {
        "summary": summary,
        "analysis": analysis_answers(occ.load(folder / "analysis.nc")),
        "store": store_answers(folder / "noise-store"),
    }
    text = json.dumps(answers, default=np.ndarray.tolist)
    (folder / "answers.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
