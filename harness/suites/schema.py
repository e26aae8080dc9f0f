"""The suite file, and the options that override it."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypedDict

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from sensorbench.adapters.alarms.budget import Budget
from sensorbench.adapters.errors import suggest
from sensorbench.adapters.space import Choice, Dimension, FloatRange, IntRange, Value
from sensorbench.datasets.catalog import CATALOG
from sensorbench.datasets.reading.settings import ANY_CASE, SettingsModel, read_settings
from sensorbench.harness.errors import UsageError
from sensorbench.harness.false_alarms import rate_or_budget
from sensorbench.harness.records import Protocol
from sensorbench.harness.schedule import Schedule

MAX_TRIALS, MAX_SEEDS = 10_000, 100
BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}
_RATE_OR_BUDGET = {"false_alarm_rate", "false_alarms"}
_SEED_OR_SEEDS = {"seed", "seeds"}

Trials = Annotated[int, Field(ge=0, le=MAX_TRIALS)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


def _as_list(value: object) -> object:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return [value] if isinstance(value, dict) else value


def _as_number(value: object) -> object:
    """Read text as the number or the truth value that it spells, also inside lists and mappings."""
    if isinstance(value, list):
        return [_as_number(item) for item in value]
    if isinstance(value, dict):
        return {key: _as_number(item) for key, item in value.items()}
    if isinstance(value, str):
        if value.lower() in ("true", "false"):
            return value.lower() == "true"
        for kind in (int, float):
            with suppress(ValueError):
                return kind(value)
    return value


def _as_seeds(value: object) -> object:
    return [value] if isinstance(value, int) else _as_list(value)


def _distinct(seeds: list[int]) -> list[int]:
    if len(set(seeds)) < len(seeds):
        raise ValueError("give each seed once")
    return sorted(seeds)


Seeds = Annotated[
    list[Seed],
    Field(min_length=1, max_length=MAX_SEEDS),
    BeforeValidator(_as_seeds),
    AfterValidator(_distinct),
]


def _as_budget(text: str) -> str:
    Budget.parse(text)
    return text


def _as_schedule(text: object) -> str:
    Schedule.parse(str(text))
    return str(text).strip()


def _as_memory(value: object, parse: ValidatorFunctionWrapHandler) -> object:
    try:
        return parse(value)
    except ValidationError:
        raise ValueError("should be a size such as 4GB, and at least 1MiB") from None


def _require_one_request(names: Collection[str]) -> None:
    if _RATE_OR_BUDGET.issubset(names):
        raise ValueError("has both `false_alarms` and `false_alarm_rate`; keep one")


class _Named(SettingsModel):
    name: str

    @model_validator(mode="before")
    @classmethod
    def _from_bare_name(cls, value: object) -> object:
        return {"name": str(value)} if isinstance(value, str | Path) else value


class Range(SettingsModel):
    """A part of a search space: a list of values, or `low` and `high`."""

    values: (
        Annotated[list[Annotated[Value, BeforeValidator(_as_number)]], Field(min_length=1)] | None
    ) = None
    low: Annotated[int | float | None, BeforeValidator(_as_number)] = None
    high: Annotated[int | float | None, BeforeValidator(_as_number)] = None
    log: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_bare_values(cls, value: object) -> object:
        if isinstance(value, dict):
            return value
        return {"values": value if isinstance(value, list) else [value]}

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        self.dimension()
        return self

    def dimension(self) -> Dimension:
        if self.values is not None:
            return Choice(*self.values)
        if self.low is None or self.high is None or self.low > self.high:
            raise ValueError("give a list of values, or `low` and a `high` that is not below it")
        if self.log and self.low <= 0:
            raise ValueError("with `log`, `low` must be above 0")
        if isinstance(self.low, int) and isinstance(self.high, int):
            return IntRange(self.low, self.high, self.log)
        return FloatRange(self.low, self.high, self.log)


class DatasetEntry(_Named):
    """A known name or a path."""

    if_missing: Annotated[Literal["fail", "simulate", "skip"], ANY_CASE] = "fail"


class ModelEntry(_Named):
    """A model, with what the suite fixes or searches differently."""

    label: str | None = None
    params: dict[str, Annotated[Any, BeforeValidator(_as_number)]] = Field(default_factory=dict)
    space: dict[str, Range] = Field(default_factory=dict)
    trials: Trials | None = None

    @model_validator(mode="after")
    def _asks_for_one_rate(self) -> Self:
        rate = self.params.get("false_alarm_rate", 0.01)
        if "false_alarm_rate" in self.space or not (isinstance(rate, float) and 0 < rate < 1):
            raise ValueError("give false_alarm_rate under `params`, as a number between 0 and 1")
        if "false_alarms" in self.space:
            raise ValueError("give false_alarms under `params`: it cannot be tuned")
        if "false_alarms" in self.params:
            Budget.parse(self.params["false_alarms"])
        _require_one_request(self.params)
        return self


def require_known_options(options: Iterable[str], known: Collection[str]) -> None:
    """Refuse a keyword argument that is not known, and offer the nearest that is."""
    if unknown := set(options) - set(known):
        name = min(unknown)
        raise TypeError(f"There is no option {name!r}. {suggest(name, known)}")


class JobOptions(TypedDict, total=False):
    """The keys of a suite that both `train` and `benchmark` take. None leaves the suite's value."""

    trials: int | None
    seed: int | None
    false_alarm_rate: float | None
    false_alarms: str | None
    adapt: bool | None
    time_limit: float | None
    memory_limit: int | str | None


class SuiteOptions(JobOptions, total=False):
    """All the keys of a suite that `benchmark` takes, beside datasets and models."""

    seeds: str | Iterable[int] | None
    protocol: str | None
    published: str | Path | None
    retrain: str | int | None
    unattended: bool | None


class Suite(SettingsModel):
    """All that a suite file may say. Without datasets or models, the default suite's are taken.

    Parameters
    ----------
    datasets, models : list of str and dict
        Names, or entries as in a suite file.
    trials, seed, seeds, protocol, published
        As for `benchmark`.
    false_alarm_rate, false_alarms, adapt, retrain, unattended, time_limit, memory_limit
        As for `benchmark`.

    Examples
    --------
    >>> suite = Suite(models=["lof", {"name": "ocsvm", "params": {"window": 5}}])
    >>> suite.overridden(trials=5, seed=None).trials
    5
    """

    datasets: (
        Annotated[list[DatasetEntry], BeforeValidator(_as_list), Field(min_length=1)] | None
    ) = None
    models: Annotated[list[ModelEntry], BeforeValidator(_as_list), Field(min_length=1)] | None = (
        None
    )
    trials: Trials | None = None
    seed: Seed = 0
    seeds: Seeds | None = None
    protocol: (
        Annotated[Protocol, BeforeValidator(lambda name: str(name).strip().lower())] | None
    ) = None
    published: Path | None = None
    false_alarm_rate: Annotated[float, Field(gt=0, lt=1)] | None = None
    false_alarms: Annotated[str, AfterValidator(_as_budget)] | None = None
    adapt: bool | None = None
    retrain: Annotated[str, BeforeValidator(_as_schedule)] | None = None
    unattended: bool | None = None
    time_limit: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 4 * 3600.0
    memory_limit: Annotated[ByteSize, Field(ge=2**20), WrapValidator(_as_memory)] | None = None

    @model_validator(mode="after")
    def _asks_for_one_rate(self) -> Self:
        _require_one_request([name for name, value in self._given().items() if value is not None])
        if self.seeds and "seed" in self.model_fields_set:
            raise ValueError("has both `seed` and `seeds`; keep one")
        return self

    def _given(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields_set}

    def overridden(self, **options: Any) -> "Suite":
        """Return the suite with those options that are not None in place of its own.

        A rate also takes the place of its budget, and a budget that of its rate. So it is with
        `seed` and `seeds`.
        """
        require_known_options(options, Suite.model_fields)
        own = self._given()
        given = {name: value for name, value in options.items() if value is not None}
        if _SEED_OR_SEEDS.issubset(given):
            raise UsageError("Give --seed or --seeds, not both.")
        if not _SEED_OR_SEEDS.isdisjoint(given):
            own = {name: value for name, value in own.items() if name not in _SEED_OR_SEEDS}
        if rate_or_budget(options.get("false_alarm_rate"), options.get("false_alarms")):
            own = {name: value for name, value in own.items() if name not in _RATE_OR_BUDGET}
        try:
            return Suite.model_validate(own | given)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            option = f"--{name.replace('_', '-')} {given[name]}"
            message = problem["msg"].removeprefix("Value error, ")
            raise UsageError(f"{option}: {message}.") from None


def read_suite(name: str | Path) -> Suite:
    """Return a suite.

    Parameters
    ----------
    name : str or Path
        A built-in suite's name, or a YAML file, whose paths count from its own folder.

    Examples
    --------
    >>> read_suite("smarthome").false_alarm_rate
    0.05
    """
    path = BUILT_IN.get(str(name).lower(), Path(name).expanduser())
    if not path.is_file():
        raise UsageError(
            f"{str(name)!r} is neither a suite nor a file. {suggest(str(name), BUILT_IN)}"
        )
    suite: Suite = read_settings(path, Suite)
    if not suite.model_fields_set:
        raise UsageError(f"{path} is empty. List `datasets` or `models` in it.")
    if suite.published:
        suite = suite.model_copy(update={"published": path.parent / suite.published.expanduser()})
    if path in BUILT_IN.values() or suite.datasets is None:
        return suite
    datasets = [
        entry.model_copy(update={"name": anchored(entry.name, path.parent)})
        for entry in suite.datasets
    ]
    return suite.model_copy(update={"datasets": datasets})


def anchored(dataset: str, folder: Path) -> str:
    """Return a dataset's absolute path if it lies in the folder, and else its name as it is."""
    path = folder / Path(dataset).expanduser()
    return str(path.resolve()) if dataset.lower() not in CATALOG and path.exists() else dataset
