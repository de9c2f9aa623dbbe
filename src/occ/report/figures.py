"""Chooses the report's figures, and draws them without touching pyplot's state."""

import base64
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from typing import Any

from matplotlib.figure import Figure

from occ.analysis.result import Results
from occ.missions.kepler import star_plots
from occ.missions.kepler.vetting.false_alarms import FalseAlarms
from occ.population.results import PopulationFit
from occ.spatial.result import SpatialFit
from occ.support.progress import track
from occ.survey.axes import axis
from occ.survey.cell_fits import CellFit
from occ.survey.posteriors import Facts, Posterior

_SIZE, _DOTS_PER_INCH = (5.6, 4.2), 130
_WIDEST_IN_A_COLUMN = 9
_HEADLINES = ("f0", "f1", "zeta_earth", "eta_earth_conservative", "total")
_STAR_CAPTIONS = {
    "hr": "The sample's radii and temperatures.",
    "luminosity": "The sample's luminosities.",
    "duration": "Transit durations, against the longest that was searched.",
    "ruwe": "Gaia's fit quality, whose excess marks likely binaries.",
    "ruwe_excess": "The share of stars in that excess.",
}


@dataclass(frozen=True)
class Panel:
    """A caption, and what draws the figure: on an Axes or, given ``inches``, on a square Figure."""

    caption: str
    draw: Callable[[Any], object]
    inches: float | None = None

    def image(self) -> str:
        """The figure as a PNG in base 64."""
        if self.inches:
            self.draw(figure := Figure(figsize=(self.inches, self.inches)))
        else:
            figure = Figure(figsize=_SIZE, layout="constrained")
            self.draw(figure.subplots())
        content = BytesIO()
        figure.savefig(
            content,
            dpi=_DOTS_PER_INCH,
            format="png",
            bbox_inches="tight" if self.inches else None,
            metadata={"Software": None},
        )
        return base64.b64encode(content.getvalue()).decode()


def _corner(subject: str, fit: Posterior[Facts], parameters: int) -> Panel:
    caption = f"{subject}: the parameters' joint posterior, with 68% and 95% contours."
    return Panel(caption, fit.plot_corner, max(5.0, 1.5 * parameters))


def _sample(analysis: Results) -> Iterator[Panel]:
    tables = analysis.tables
    if "cuts" in tables:
        yield Panel(
            "The stars that each cut leaves.", partial(star_plots.plot_cuts, tables["cuts"])
        )
    for view in star_plots.views(tables["stars"]) if "stars" in tables else ():
        draw = partial(
            star_plots.plot_stars, tables["stars"], show=view, parent=tables.get("parent_stars")
        )
        yield Panel(_STAR_CAPTIONS[view], draw)


def _population(fit: PopulationFit) -> Iterator[Panel]:
    for name in fit.region:
        along = axis(name).label.lower()
        yield Panel(f"Predicted and observed planets, by {along}.", partial(fit.plot, axis=name))
        yield Panel(f"The fitted rate, by {along}.", partial(fit.plot, axis=name, show="rate"))
    yield _corner("The population", fit, len(fit.posterior.data_vars))


def _rates(analysis: Results) -> Iterator[Panel]:
    yield Panel("The candidates, over the survey's completeness.", analysis.plot)
    first = analysis.fit()
    known = first.summary()
    headlines = [name for name in _HEADLINES if name in known and known[name]["median"] is not None]
    shows = {"reliability": analysis.treatment != "none", "variations": bool(analysis.variations)}
    captions = {"reliability": "The effect of reliability", "variations": "The variations"}
    for show in (show for show, applies in shows.items() if applies):
        for name in headlines:
            yield Panel(
                f"{captions[show]}: {name}.", partial(analysis.plot, show=show, quantity=name)
            )
    for estimator in analysis.fits:
        fit = analysis.fit(estimator)
        if isinstance(fit, PopulationFit) and not fit.facts.upper_limit:
            yield from _population(fit)
        if isinstance(fit, CellFit):
            yield Panel(f"The {estimator} rate in each cell.", fit.plot)
            yield Panel(
                f"The {estimator} rate's uncertainty.", partial(fit.plot, show="uncertainty")
            )
        if isinstance(fit, SpatialFit):
            yield Panel("The spatial model's chains.", fit.plot_trace)


def _vetting(analysis: Results) -> Iterator[Panel]:
    fits = analysis.rate_fits
    for fit in fits.values():
        subject = fit.facts.quantity
        yield Panel(f"{subject}: the fit, over the measured rates.", fit.plot)
        yield Panel(f"{subject}: each cell's residual.", partial(fit.plot, show="residuals"))
    if "effectiveness" in fits:
        pair = FalseAlarms(fits["effectiveness"], fits["observed_rate"])
        yield Panel("Reliability against false alarms.", pair.plot)
    for fit in fits.values():
        yield _corner(fit.facts.quantity, fit, len(fit.posterior.data_vars))


def draw_all(analysis: Results) -> dict[str, list[tuple[str, str, bool]]]:
    """Each part's captions and images, and whether each needs the page's whole width."""
    parts = {"sample": _sample, "rates": _rates, "vetting": _vetting}
    panels = [(name, panel) for name, choose in parts.items() for panel in choose(analysis)]
    figures: dict[str, list[tuple[str, str, bool]]] = {name: [] for name in parts}
    for name, panel in track(panels, "Figures", len(panels)):
        figures[name].append(
            (panel.caption, panel.image(), (panel.inches or 0) > _WIDEST_IN_A_COLUMN)
        )
    return figures
