"""What a population model needs to know of a sample's stars."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from occ.population.models import Factor
from occ.support.types import Matrix, Vector
from occ.survey.axes import axis
from occ.survey.boxes import Box

# A sample never quite reaches its own cuts; this share of its range is near enough.
_SLACK = 0.02


@dataclass(frozen=True)
class HostMix:
    """Some values on a stellar axis, and how many of the sample's ``stars`` each stands for."""

    values: list[float]
    stars: list[float]

    def log_mean(self, factor: Factor, parameters: Matrix) -> Vector:
        """The log of a factor's mean over these stars, for each parameter vector."""
        (name,) = factor.region
        shape = factor.log_shape(parameters, axis(name).log([self.values]))
        return np.asarray(logsumexp(shape, axis=1, b=np.divide(self.stars, sum(self.stars))))


def leaves_sample(host_ranges: Box, box: Box) -> bool:
    """Whether a box takes in kinds of star that the sample lacks."""
    for name in box.keys() & host_ranges.keys():
        (low, high), (lowest, highest) = box[name], host_ranges[name]
        slack = _SLACK * (highest - lowest)
        if low < lowest - slack or high > highest + slack:
            return True
    return False
