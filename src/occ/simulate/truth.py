"""A population whose parameters are known, and the planets that it gives some stars."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from occ.population.hosts import HostMix
from occ.population.models import Factor, Model, as_model, product_nodes
from occ.population.rates import ModelRates
from occ.selection.star_groups import stellar_values
from occ.support import limits
from occ.support.display import Displayed
from occ.support.errors import InputError, choose
from occ.support.notes import counted
from occ.support.types import Integers, Matrix, Vector
from occ.survey.axes import axis
from occ.survey.boxes import Box

# The cells on which a factor of one axis, or each axis of a factor of two, is evaluated.
_CELLS = {1: 4096, 2: 512}


def _scatter(
    factor: Factor, parameters: Matrix, region: Box, count: int, random: np.random.Generator
) -> dict[str, Vector]:
    """Coordinates drawn from one factor, evaluated on very fine cells."""
    cells = _CELLS[len(factor.region)]
    edges = [np.log(np.geomspace(*region[name], cells + 1)) for name in factor.region]
    middles, widths = (
        [(each[:-1] + each[1:]) / 2 for each in edges],
        [np.diff(each) for each in edges],
    )
    logs, _ = product_nodes(middles, widths)
    shape = factor.log_shape(parameters, logs)[0]
    chance = np.exp(shape - shape.max())
    chosen = logs[:, random.choice(len(chance), count, p=chance / chance.sum())]
    return {
        name: np.exp(row + width[0] * (random.random(count) - 0.5))
        for name, row, width in zip(factor.region, chosen, widths, strict=True)
    }


class Population(ModelRates, Displayed):
    """A model with a value for ``f0`` and for each of its other ``parameters``, around some stars.

    It answers ``rate``, ``density``, ``eta_earth`` and ``estimates`` as a fit does, with no spread.
    """

    def __init__(
        self, model: Model | Factor, parameters: Mapping[str, float], stars: pd.DataFrame
    ) -> None:
        self.model, self._stars = as_model(model), stars
        names = ["f0", *self.model.priors]
        if set(parameters) != set(names):
            raise InputError(f"The truth needs a value for each of {', '.join(names)}.")
        self.parameters = {name: float(parameters[name]) for name in names}

    @property
    def region(self) -> Box:
        return dict(self.model.region)

    def _parameter(self, name: str) -> Matrix:
        return np.full((1, 1), choose("parameter", name, self.parameters))

    def draws(self, name: str) -> Vector:
        """A parameter's value, as a fit's one draw."""
        return self._parameter(name).ravel()

    @cached_property
    def _hosts(self) -> Mapping[str, HostMix]:
        return {
            name: HostMix(stellar_values(self._stars, name).tolist(), [1.0] * len(self._stars))
            for name in self.region
            if axis(name).stellar
        }

    def _remarks(self, box: Box) -> tuple[str, ...]:
        return ("the truth",)

    def draw_planets(
        self, region: Box, random: np.random.Generator
    ) -> tuple[Integers, dict[str, Vector]]:
        """Every planet in a region, seen or not: its host's position, and its coordinates."""
        parts = self.model.split(self._shapes[0])
        per_star = np.full(len(self._stars), self.rate(**region).median)
        for factor, own in parts:
            if factor.stellar:
                (name,) = factor.region
                shape = factor.log_shape(own, axis(name).log([self._hosts[name].values]))
                per_star *= np.exp(shape[0] - factor.log_amount(own, factor.region))
        limits.check_limit("simulated planets", per_star.sum(), limits.TABLE_ROWS)
        hosts = np.repeat(np.arange(len(per_star)), random.poisson(per_star))
        coordinates: dict[str, Vector] = {}
        for factor, own in parts:
            if not factor.stellar:
                coordinates |= _scatter(factor, own, region, len(hosts), random)
        return hosts, coordinates

    def summary(self) -> dict[str, float]:
        """The true value of each quantity that a fit of this model reports."""
        return {name: estimate.median for name, estimate in self.estimates().items()}

    def display(self) -> tuple[str, pd.DataFrame, list[str]]:
        heading = f"{self.model!r} around {counted(len(self._stars), 'star')}"
        return heading, pd.Series(self.summary()).map("{:.4g}".format).to_frame("truth"), []
