"""Each candidate's chance of being a planet."""

import numpy as np
import pandas as pd

from occ.kernels import Backend
from occ.missions.kepler.vetting.false_alarms import FalseAlarms, false_alarm_reliability
from occ.missions.kepler.vetting.published import (
    EFFECTIVENESS,
    OBSERVED_RATE,
    RateLike,
    check_score_cut,
)
from occ.support.columns import numbers, require_columns
from occ.support.errors import InputError, choose
from occ.support.notes import note
from occ.survey.candidates import checked_candidates
from occ.survey.estimates import PERCENTILES
from occ.survey.identity import identity_table
from occ.survey.provenance import score_cut_of
from occ.survey.reliabilities import Reliability
from occ.tables.candidates import false_positive_probability

Pair = FalseAlarms[RateLike, RateLike]
FalseAlarmModel = str | Pair | tuple[RateLike, RateLike]

_DRAWS = 1000


def _as_pair(model: FalseAlarmModel) -> Pair:
    if isinstance(model, str):
        model = choose("false_alarm", model, {"bryson2020": (EFFECTIVENESS, OBSERVED_RATE)})
    if isinstance(model, tuple) and len(model) == 2:
        return FalseAlarms(*model)
    if not isinstance(model, FalseAlarms):
        raise InputError(
            'false_alarm must be "bryson2020", None, the result of occ.fit_false_alarms, or a '
            f"pair of functions (effectiveness, observed rate), not {type(model).__name__}."
        )
    return model


def reliability(
    planets: pd.DataFrame,
    false_alarm: FalseAlarmModel | None = "auto",
    *,
    astrophysical: bool = True,
    uncertainty: bool = True,
    backend: Backend = "compiled",
) -> Reliability:
    """Each candidate's chance of being neither a false alarm nor an astrophysical false positive.

    ``false_alarm`` is "bryson2020" for the published fits, the result of ``fit_false_alarms``, a
    pair of functions (effectiveness, observed rate), or None to leave false alarms out.
    ``astrophysical`` multiplies by 1 - ``fpp``. With ``uncertainty``, fitted rates pass their
    posterior on to ``draw_catalogs``, and the table holds its mean.

    "auto" takes the candidates' own ``reliability`` column if they have one, else "bryson2020".
    """
    planets = checked_candidates(planets)
    table = identity_table(planets)
    automatic = isinstance(false_alarm, str) and false_alarm == "auto"
    if automatic and astrophysical and "reliability" in planets:
        note("Reliability is taken from the candidates' own column.", routine=True)
        table["reliability"] = numbers(planets, "reliability", 0, 1, noun="candidate")
        return Reliability(table)

    chances, draws = np.ones(len(planets)), None
    if false_alarm is not None and not (isinstance(false_alarm, str) and false_alarm == "none"):
        pair = _as_pair("bryson2020" if automatic else false_alarm)
        for rate in (pair.effectiveness, pair.observed_rate):
            check_score_cut(rate, score_cut_of(planets))
        require_columns(planets, ["period", "mes"], "False-alarm reliability needs period and mes.")
        table["period"] = period = numbers(planets, "period", positive=True, noun="candidate")
        table["mes"] = mes = numbers(planets, "mes", 0, noun="candidate")
        table["effectiveness"], table["observed_rate"] = rates = pair.rates(
            period, mes, backend=backend
        )
        table["false_alarm_reliability"] = chances = false_alarm_reliability(*rates)
        if pair.fits:
            posterior = false_alarm_reliability(*pair.rates(period, mes, _DRAWS, backend=backend))
            lower, _, upper = np.percentile(posterior, PERCENTILES, axis=0)
            table["false_alarm_lower"], table["false_alarm_upper"] = lower, upper
            if uncertainty:
                draws = posterior
                table["false_alarm_reliability"] = chances = draws.mean(axis=0)
    if astrophysical and "fpp" in planets:
        table["fpp"] = fpp = false_positive_probability(planets)
        chances = chances * (1 - fpp)
        draws = None if draws is None else draws * (1 - fpp)
    elif astrophysical:
        note("The candidates have no FPP, so reliability leaves out astrophysical false positives.")
    table["reliability"] = chances
    return Reliability(table, draws)
