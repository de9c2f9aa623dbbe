"""What an analysis file may say. docs/analysis-file.md describes each key."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    StrictBool,
    StrictFloat,
    StrictInt,
    ValidationInfo,
    model_validator,
)

from occ.analysis.inputs import Input
from occ.missions.kepler.vetting.published import EFFECTIVENESS, OBSERVED_RATE, VETTING
from occ.population.factors import SHAPES
from occ.sampling import priors
from occ.support.constants import DEFAULT_SEED
from occ.support.errors import choose, suggest
from occ.survey.axes import STELLAR_AXES, check_grid
from occ.survey.boxes import Box, check_range


def _input(value: object, info: ValidationInfo) -> Input:
    return Input.of(value, (info.context or {}).get("folder", Path()))


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _as_table(value: object) -> object:
    return value if isinstance(value, Mapping) else {"table": value}


Value = TypeVar("Value")
# TOML has no null, so a file, or a variation of it, switches a setting off with "none".
Maybe = Annotated[
    Value | None, BeforeValidator(lambda v: None if isinstance(v, str) and v == "none" else v)
]
Table = Annotated[Input, PlainValidator(_input), PlainSerializer(lambda table: table.name)]
Tables = Annotated[list[Table], BeforeValidator(_listed)]
Words = Annotated[list[str], BeforeValidator(_listed)]
Pair = tuple[StrictFloat, StrictFloat]
Count = Annotated[StrictInt, Field(ge=1)]
Cells = Maybe[Literal["auto", "paper"] | Pair]
Edges = dict[str, list[StrictFloat]]


class Section(BaseModel):
    """A table of settings. Its keys for axes, which the user names, are gathered in one field."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)
    # The field that gathers them, and what follows the axis's name in such a key.
    gathered: ClassVar[tuple[str, str] | None] = None

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, Mapping):
            return given
        field, suffix = cls.gathered or ("", "")
        axes = {name + suffix: name for name in (info.context or {})["axes"]} if field else {}
        known = [*(name for name in cls.model_fields if name != field), *axes]
        for key in given:
            if key not in known:
                raise ValueError(f'unknown setting "{key}". {suggest(key, known)}')
        own = {key: value for key, value in given.items() if key not in axes}
        return own | ({field: {axes[k]: v for k, v in given.items() if k in axes}} if field else {})

    def given(self, *names: str) -> list[str]:
        """Those of these settings that the user wrote."""
        return [name for name in names if name in self.model_fields_set]


class Stars(Section):
    table: Table
    columns: Maybe[dict[str, str]] = None
    units: Maybe[dict[str, str]] = None
    supplement: Maybe[Table] = None
    berger2018: Maybe[Table] = None
    berger2020: Maybe[Tables] = None
    properties: str | None = None
    recompute_limb_darkening: StrictBool | None = None
    cuts: Maybe[str] = None
    skip_cuts: Words = []
    teff: Maybe[Pair] = None
    where: Words = []


class Planets(Section):
    table: Table
    columns: Maybe[dict[str, str]] = None
    units: Maybe[dict[str, str]] = None
    dispositions: Maybe[Words] = None
    where: Words = []
    fpp: Maybe[Table] = None
    radius: str = "ratio"
    score_cut: Maybe[StrictFloat] = None
    resample: Maybe[str] = None


class TceTable(Section):
    table: Table
    columns: Maybe[dict[str, str]] = None
    drop: Maybe[Table] = None
    keep: Maybe[Table] = None


Tces = Annotated[TceTable, BeforeValidator(_as_table)]


class Host(Section):
    radius: StrictFloat
    mass: StrictFloat


class Completeness(Section):
    gathered = "edges", "_edges"

    efficiency: str = "dr25"
    vetting: str | None = None
    smear: StrictBool = True
    noise: Maybe[Table] = None
    beyond: Literal["zero", "constant"] | None = None
    injected: Maybe[Tces] = None
    vetting_function: str = VETTING.function
    cells: Cells = "auto"
    compare: Words = []

    map: Maybe[Table] = None
    injections: Maybe[Table] = None
    edges: Edges = {}
    stars: Count | None = None
    axes: tuple[str, str] = ("period", "radius")
    columns: Maybe[dict[str, str]] = None
    transit_probability: StrictBool | Host | None = None

    star_radius_error: StrictFloat = 0
    level_error: StrictFloat = 0

    @property
    def is_kepler(self) -> bool:
        """Whether completeness comes from Kepler's model, rather than from the user."""
        return self.map is None and self.injections is None

    @property
    def vetting_source(self) -> str:
        return self.vetting or ("fit" if self.injected else "bryson2020")

    @model_validator(mode="after")
    def _check(self) -> Self:
        choose("vetting", self.vetting_source, dict.fromkeys(["bryson2020", "fit", "none"]))
        if self.map and self.injections:
            raise ValueError("give a map or injections, not both")
        if self.is_kepler:
            if unused := self.given("stars", "axes", "columns", "transit_probability"):
                raise ValueError(f"{unused[0]} applies only to a map or to injections")
        elif unused := self.given("efficiency", "vetting", "smear", "noise", "beyond", "injected"):
            raise ValueError(f"{unused[0]} applies only to Kepler's model, not to your own map")
        if set(self.edges) != (set(self.axes) if self.injections else set()):
            raise ValueError(
                "injections, and nothing else here, need "
                + " and ".join(f"{name}_edges" for name in self.axes)
            )
        if self.vetting_source == "fit" and self.injected is None:
            raise ValueError('vetting = "fit" needs the table injected')
        if self.compare and self.vetting_source == "bryson2020":
            raise ValueError('compare needs vetting = "fit"')
        return self


class Reliability(Section):
    false_alarm: str | None = None
    observed: Maybe[Tces] = None
    inverted: Maybe[Tces] = None
    scrambled: Annotated[list[Tces], BeforeValidator(_listed)] = []
    extra_false_alarms: Words = []
    effectiveness: str = EFFECTIVENESS.function
    observed_rate: str = OBSERVED_RATE.function
    cells: Cells = None
    compare: Words = []
    uncertainty: StrictBool = True
    catalogs: Count = 1000

    @property
    def false_alarm_source(self) -> str | None:
        """None leaves it to the inputs."""
        return self.false_alarm or (
            "fit" if self.given("observed", "inverted", "scrambled") else None
        )

    @model_validator(mode="after")
    def _check(self) -> Self:
        source = self.false_alarm_source or "none"
        choose("false_alarm", source, dict.fromkeys(["bryson2020", "fit", "none"]))
        if source == "fit" and not (self.observed and self.inverted):
            raise ValueError('false_alarm = "fit" needs the tables observed and inverted')
        if self.compare and not self.observed:
            raise ValueError('compare needs false_alarm = "fit"')
        return self


class Prior(Section):
    uniform: Pair | None = None
    log_uniform: Pair | None = None
    normal: Pair | None = None

    def build(self) -> priors.Prior:
        kinds = {
            "uniform": priors.Uniform,
            "log_uniform": priors.LogUniform,
            "normal": priors.Normal,
        }
        if len(given := self.given(*kinds)) != 1:
            raise ValueError(f"a prior is one of {', '.join(kinds)}")
        prior: priors.Prior = kinds[given[0]](*getattr(self, given[0]))
        return prior

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.build()
        return self


class Region(Section):
    gathered = "ranges", ""

    ranges: dict[str, Pair] = {}

    @property
    def region(self) -> Box:
        return {name: check_range(name, limits) for name, limits in self.ranges.items()}

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        if not self.region:
            raise ValueError("give a range on each axis, as period = [50, 400]")
        return self


class Population(Region):
    model: str | dict[str, str] = "power-law"
    prior: str = "jeffreys"
    priors: dict[str, Prior] = {}
    errors: Maybe[str] = None
    host_bins: Annotated[StrictInt, Field(ge=2, le=100)] = 10
    target_ess: Count = 4000

    @property
    def shapes(self) -> dict[str, str]:
        """The name of each axis's shape."""
        named = (
            dict.fromkeys(self.ranges, self.model) if isinstance(self.model, str) else self.model
        )
        return dict.fromkeys(self.ranges, "power-law") | named

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, shape in self.shapes.items():
            choose("axis in model", name, self.ranges)
            choose("model", shape, SHAPES)
        return self


class Binned(Section):
    gathered = "edges", "_edges"

    edges: Edges = {}
    subdivide: Count | None = None

    @property
    def region(self) -> Box:
        return {name: (edges[0], edges[-1]) for name, edges in self.edges.items()}

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, edges in self.edges.items():
            check_grid(name, edges)
        if len(self.edges) != 2 or self.edges.keys() & STELLAR_AXES:
            raise ValueError("give the edges of two axes, as period_edges and radius_edges")
        return self


class Spatial(Binned):
    covariates: Maybe[Literal["ridges", "log"]] = "ridges"
    spatial: StrictBool = True
    priors: str | dict[str, StrictFloat] = "default"
    catalogs: Count = 100
    chains: Count = 4
    draws: Count = 1000


class Settings(Section):
    """One analysis. A variation is another of these, made from the file with a few keys changed."""

    seed: Annotated[StrictInt, Field(ge=0)] = DEFAULT_SEED
    workers: Count | None = None
    backend: Literal["compiled", "numpy"] = "compiled"
    stars: Stars | None = None
    planets: Planets
    completeness: Completeness = Field(default={}, validate_default=True)
    reliability: Reliability = Field(default={}, validate_default=True)
    population: Maybe[Population] = None
    spatial: Maybe[Spatial] = None
    binned: Maybe[Binned] = None
    rates: dict[str, Region] = {}

    @property
    def estimators(self) -> dict[str, Population | Binned]:
        sections = {"population": self.population, "spatial": self.spatial, "binned": self.binned}
        return {name: section for name, section in sections.items() if section is not None}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.estimators:
            raise ValueError("there is nothing to fit: add [population], [spatial] or [binned]")
        if self.stars is None:
            if self.completeness.is_kepler or self.reliability.false_alarm_source == "fit":
                raise ValueError("Kepler's completeness and reliability need a [stars] table")
            if self.completeness.stars is None or self.completeness.transit_probability is True:
                raise ValueError(
                    "without a [stars] table, [completeness] needs the number of stars, and any "
                    "transit_probability needs the typical host's radius and mass"
                )
        axes = [set(part.region) - set(STELLAR_AXES) for part in self.estimators.values()]
        if any(names != axes[0] or len(names) != 2 for names in axes):
            raise ValueError("every estimator must be over the same two axes, as period and radius")
        fitted = set().union(*(part.region for part in self.estimators.values()))
        for name, box in self.rates.items():
            if stray := set(box.ranges) - fitted:
                raise ValueError(f"the box {name} is over {min(stray)}, which is not fitted")
        return self
