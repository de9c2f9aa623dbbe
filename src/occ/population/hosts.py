"""What a fit remembers of its stars, in plain JSON values."""

from collections.abc import Mapping
from typing import Any

import xarray as xr

from occ.population.models import Model
from occ.survey.axes import STELLAR_AXES
from occ.survey.boxes import Box

# A sample never quite reaches its own cuts; this share of its range is near enough.
_SLACK = 0.02


def hosts_of(completeness: xr.Dataset, model: Model) -> dict[str, dict[str, Any]]:
    """Each stellar axis's ``range`` and, if it is fitted, its bins' ``values`` and ``stars``."""
    hosts: dict[str, dict[str, Any]] = {name: {} for name in STELLAR_AXES}
    for name, known in hosts.items():
        if f"{name}_lowest" in completeness.attrs:
            known["range"] = [
                float(completeness.attrs[f"{name}_{end}"]) for end in ("lowest", "highest")
            ]
        if name in model.region:
            known["values"] = completeness[f"{name}_mean"].values.tolist()
            known["stars"] = completeness[f"{name}_stars"].values.tolist()
    return hosts


def leaves_sample(hosts: Mapping[str, Mapping[str, Any]], box: Box) -> bool:
    """Whether a box takes in kinds of star that the sample lacks."""
    for name, (low, high) in box.items():
        if reach := hosts.get(name, {}).get("range"):
            slack = _SLACK * (reach[1] - reach[0])
            if low < reach[0] - slack or high > reach[1] + slack:
                return True
    return False
