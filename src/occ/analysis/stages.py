"""Turns each section of the settings into calls of the public functions."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import xarray as xr

from occ.analysis import settings as sections
from occ.analysis.estimators import ESTIMATORS
from occ.analysis.inputs import PUBLIC, Input
from occ.analysis.memory import Memory
from occ.analysis.settings import Settings
from occ.missions.kepler.cuts import StellarSample, cut_stars
from occ.missions.kepler.efficiency import DR25_FILES
from occ.missions.kepler.grids import completeness_grid
from occ.missions.kepler.limb_darkening import recompute_limb_darkening
from occ.missions.kepler.merging import merge_stars
from occ.missions.kepler.search import instellation_completeness, summed_completeness
from occ.missions.kepler.tces import read_tces
from occ.missions.kepler.vetting.comparison import compare_rates
from occ.missions.kepler.vetting.published import check_score_cut
from occ.missions.kepler.vetting.rate_fit import RateFit
from occ.missions.kepler.vetting.reliability import reliability
from occ.missions.kepler.vetting.robovetter import fit_false_alarms, fit_vetting
from occ.population.measurement import Errors
from occ.selection.injections import completeness_from_injections
from occ.selection.map_errors import with_errors
from occ.selection.map_tables import read_completeness
from occ.support.errors import InputError
from occ.survey.boxes import Box, planet_part
from occ.survey.catalog_draws import as_catalogs, draw_catalogs
from occ.survey.fits import AnyFit
from occ.survey.provenance import UnknownSampleError
from occ.survey.reliabilities import Reliability
from occ.tables.candidates import read_candidates
from occ.tables.stars import read_stars


def _kepler_map(
    stars: pd.DataFrame,
    region: Box,
    bins: dict[str, list[float]] | None,
    beyond: str | None,
    **model: Any,
) -> xr.Dataset:
    grids = {name: completeness_grid(name, limits) for name, limits in region.items()}
    if "radius" not in grids:
        raise InputError("Kepler's completeness is over radius, and period or instellation.")
    if "period" in grids:
        return summed_completeness(stars, grids["period"], grids["radius"], by=bins, **model)
    model["beyond"] = beyond or "zero"
    return instellation_completeness(
        stars, grids["instellation"], grids["radius"], by=bins, **model
    )


@dataclass
class Stages:
    """One analysis's stages. It gathers the inputs read and the rates fitted on the way."""

    settings: Settings
    once: Memory
    inputs: dict[str, Input] = field(default_factory=dict)
    rate_fits: dict[str, RateFit] = field(default_factory=dict)
    rate_comparisons: dict[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def _run(self) -> dict[str, Any]:
        return self.settings.model_dump(include={"seed", "workers", "backend"})

    def _source(self, table: Input | None) -> Any:
        if table is None:
            return None
        # One object for each name lets a table in memory be recognised by later variations.
        self.inputs[table.name] = self.once.inputs.setdefault(table.name, table)
        return self.inputs[table.name].source

    def sample(self) -> StellarSample | None:
        if (section := self.settings.stars) is None:
            return None
        stars = self.once(
            read_stars, self._source(section.table), section.columns, units=section.units
        )
        others = {
            "supplement": self._source(section.supplement),
            "berger2018": self._source(section.berger2018),
            "berger2020": section.berger2020 and [self._source(t) for t in section.berger2020],
        }
        merging = any(table is not None for table in others.values())
        if merging or section.properties:
            stars = self.once(merge_stars, stars, **others, properties=section.properties)
        if (recompute := section.recompute_limb_darkening) is None:
            recompute = merging and section.properties != "dr25"
        if recompute:
            stars = self.once(recompute_limb_darkening, stars)
        cuts: dict[str, Any] = {
            "skip": section.skip_cuts,
            "teff": section.teff,
            "where": section.where,
        }
        return self.once(cut_stars, stars, section.cuts, **cuts)

    def candidates(self, sample: StellarSample | None) -> pd.DataFrame:
        section = self.settings.planets
        source, fpp = self._source(section.table), self._source(section.fpp)
        options: dict[str, Any] = {"radius": section.radius, "score_cut": section.score_cut}
        reading = options | section.model_dump(
            include={"columns", "units", "dispositions", "where"}
        )
        stars = None if sample is None else sample.stars
        try:
            return self.once(read_candidates, source, stars, fpp, **reading)
        except UnknownSampleError:
            if sample is None:
                raise
        # The candidates were saved for another sample, which may be this one before its cuts.
        uncut = self.once(read_candidates, source, sample.parent, fpp, **reading)
        return self.once(read_candidates, uncut, stars, dispositions="all", **options)

    def _tces(self, section: sections.TceTable) -> pd.DataFrame:
        table, drop, keep = map(self._source, (section.table, section.drop, section.keep))
        return self.once(read_tces, table, drop=drop, keep=keep, columns=section.columns)

    def _keep(self, fits: dict[str, RateFit], rivals: list[str]) -> None:
        self.rate_fits |= fits
        for name, fit in fits.items() if rivals else ():
            others = None if rivals == ["all"] else rivals
            self.rate_comparisons[name] = self.once(compare_rates, fit, others, **self._run)

    def _vetting(self, stars: pd.DataFrame) -> str | RateFit | None:
        section, score_cut = self.settings.completeness, self.settings.planets.score_cut
        if section.vetting_source == "none":
            return None
        if section.vetting_source != "fit" or section.injected is None:
            check_score_cut(section.vetting_source, score_cut)
            return section.vetting_source
        fit = self.once(
            fit_vetting,
            self._tces(section.injected),
            stars,
            function=section.vetting_function,
            score_cut=score_cut,
            cells=section.cells,
            **self._run,
        )
        self._keep({"vetting": fit}, section.compare)
        return fit

    def _mapped_region(self, planets: pd.DataFrame) -> Box:
        """The smallest box that holds all that the estimators need."""
        regions = [planet_part(part.region) for part in self.settings.estimators.values()]
        population = self.settings.population
        if population and population.errors in planet_part(population.region):
            name = str(population.errors)
            inside = planets[as_catalogs(planets).measured_inside(population.region)]
            low, high = Errors.of(inside, name).true_range(population.region[name])
            # A catalog's own candidates may reach a little further than all of them do.
            regions.append(regions[0] | {name: (low / 1.2, high * 1.2)})
        return {
            name: (min(box[name][0] for box in regions), max(box[name][1] for box in regions))
            for name in sorted(regions[0])
        }

    def completeness(self, stars: pd.DataFrame | None, planets: pd.DataFrame) -> xr.Dataset:
        section = self.settings.completeness
        errors = {"star_radius": section.star_radius_error, "level": section.level_error}
        return self.once(with_errors, self._map(stars, planets), **errors, seed=self.settings.seed)

    def _map(self, stars: pd.DataFrame | None, planets: pd.DataFrame) -> xr.Dataset:
        section, population = self.settings.completeness, self.settings.population
        if not section.is_kepler or stars is None:
            return self._own_map(stars)
        bins = None
        if population and (host := population.region.keys() - planet_part(population.region)):
            count = population.host_bins + 1
            bins = {name: np.linspace(*population.region[name], count).tolist() for name in host}
        noise = self._source(section.noise)
        if not isinstance(noise, Path | None):
            raise InputError("noise must be a folder of FITS files, or a noise store.")
        for name in DR25_FILES if section.efficiency == "dr25" else ():
            self._source(Input(PUBLIC + name))
        return self.once(
            _kepler_map,
            stars,
            self._mapped_region(planets),
            bins,
            section.beyond,
            efficiency=section.efficiency,
            vetting=self._vetting(stars),
            smear=section.smear,
            noise=noise,
            workers=self.settings.workers,
            backend=self.settings.backend,
        )

    def _own_map(self, stars: pd.DataFrame | None) -> xr.Dataset:
        section = self.settings.completeness
        if stars is not None and section.stars not in (None, len(stars)):
            raise InputError(
                f"[completeness] says {section.stars:,} stars, but the sample has {len(stars):,}."
            )
        hosts = section.transit_probability
        typical = hosts.model_dump() if isinstance(hosts, sections.Host) else hosts
        options = {
            "source": self._source(section.map or section.injections),
            "stars": section.stars if stars is None else stars,
            "columns": section.columns,
            "transit_probability": stars if hosts is True else typical,
        }
        if section.map:
            return self.once(read_completeness, axes=section.axes, **options)
        edges = {name: section.edges[name] for name in section.axes}
        return self.once(completeness_from_injections, edges=edges, **options)

    def _false_alarms(self, stars: pd.DataFrame | None, planets: pd.DataFrame) -> Any:
        section = self.settings.reliability
        if section.false_alarm_source is None:
            keplers = self.settings.completeness.is_kepler and "reliability" not in planets
            return "bryson2020" if keplers and "mes" in planets else None
        if section.false_alarm_source != "fit":
            return None if section.false_alarm_source == "none" else section.false_alarm_source
        # The settings have checked that these are there.
        observed, inverted = cast(list[sections.TceTable], [section.observed, section.inverted])
        fitted = self.once(
            fit_false_alarms,
            self._tces(observed),
            self._tces(inverted),
            [self._tces(table) for table in section.scrambled],
            cast(pd.DataFrame, stars),
            score_cut=self.settings.planets.score_cut,
            extra_false_alarms=section.extra_false_alarms,
            effectiveness=section.effectiveness,
            observed_rate=section.observed_rate,
            cells=section.cells,
            **self._run,
        )
        self._keep(fitted.fits, section.compare)
        return fitted

    def reliabilities(
        self, stars: pd.DataFrame | None, planets: pd.DataFrame
    ) -> dict[str, Reliability | None]:
        """Each treatment of reliability that the inputs allow, the most complete last."""
        model, found = self._false_alarms(stars, planets), {}
        options: dict[str, Any] = {"backend": self.settings.backend}
        options["uncertainty"] = self.settings.reliability.uncertainty
        if model is not None:
            found["false_alarm"] = self.once(
                reliability, planets, model, astrophysical=False, **options
            )
        if "reliability" in planets and model is None:
            found["full"] = self.once(reliability, planets)
        elif "fpp" in planets:
            found["full"] = self.once(reliability, planets, model, **options)
        return {"none": None, **found}

    def fits(
        self, planets: pd.DataFrame, chances: Reliability | None, completeness: xr.Dataset
    ) -> dict[str, AnyFit]:
        """Each estimator's fit, under one treatment of reliability."""
        resample, seed = self.settings.planets.resample, self.settings.seed
        count = self.settings.reliability.catalogs if chances is not None or resample else 1
        catalogs = self.once(
            draw_catalogs, planets, chances, catalogs=count, resample=resample, seed=seed
        )
        return {
            name: self.once(ESTIMATORS[name], catalogs, completeness, section, **self._run)
            for name, section in self.settings.estimators.items()
        }
