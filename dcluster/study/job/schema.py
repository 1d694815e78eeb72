"""The schema of a job file, and the messages for a file that does not fit it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError, model_validator

from dcluster.errors import InputError, suggest
from dcluster.preprocess.datasets.metrics import check_metric
from dcluster.preprocess.scaling.views import check_view
from dcluster.study.job.places import Place

Item = TypeVar("Item")
Model = TypeVar("Model", bound=BaseModel)


class Misplaced(InputError):
    """An error in a job, with the path of keys at which it lies."""

    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place


@contextmanager
def at(*place: str | int) -> Iterator[None]:
    """Prefix `place` to the key path of any `InputError` that the block raises."""
    try:
        yield
    except InputError as error:
        raise Misplaced((*place, *getattr(error, "place", ())), str(error)) from None


def _k_rule(value: Any) -> Any:
    if value != "auto" and (type(value) is not int or value < 1):
        raise ValueError(f'It must be "auto" or a whole number above 0, not {value!r}.')
    return value


def _count_or_range(value: Any) -> Any:
    ends = list(value) if isinstance(value, list | tuple) else [value, value]
    is_range = len(ends) == 2 and all(type(end) is int for end in ends) and 2 <= ends[0] <= ends[1]
    if not (value is None or is_range):
        raise ValueError(
            f"It must be a whole number of at least 2, or a range such as [4, 8], not {value!r}."
        )
    return value


def _view(value: Any) -> Any:
    """The name of a scaling, or else the table of a view that has a transformer."""
    if isinstance(value, Mapping):
        return value
    return {"name": value} if isinstance(value, str) and ":" in value else check_view(value)


Count = Annotated[int, Field(strict=True, ge=1)]
Flag = Annotated[bool, Field(strict=True)]
KRule = Annotated[int | Literal["auto"], BeforeValidator(_k_rule)]
OneOrMore = Annotated[
    list[Item],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    AfterValidator(lambda values: list({repr(value): value for value in values}.values())),
]


class _Section(BaseModel):
    model_config = {"extra": "forbid", "frozen": True}


class Sampling(_Section):
    """`[constraints]`: for each size and wrong share, that many sets are drawn from the target.

    Attributes:
        held_out: The share of rows that a set does not touch, and on which its choices are scored.
        wrong: The shares of each set's links that are reversed.
        suggested: Draw no random pairs, but ask for those that `select` suggests, this many at a time.
    """

    sets: Annotated[Count, Field(le=10_000)] = 20
    size: Annotated[OneOrMore[Annotated[Count, Field(le=1_000_000)]], Field(min_length=1)] = [200]
    held_out: Annotated[float, Field(strict=True, ge=0, le=0.9)] = 0.0
    wrong: Annotated[
        OneOrMore[Annotated[float, Field(strict=True, ge=0, le=1)]],
        Field(min_length=1, validate_default=True),
    ] = 0.0  # type: ignore[assignment]
    suggested: Count | None = None


class SelectSettings(_Section):
    """`[select]`: fit the pool of `dcluster select`, and choose from it for each constraint set.

    Attributes:
        unaided: Also choose with no constraints, as is always done for a dataset that has none.
        candidates: Entries like those of `[[algorithms]]`, which join the pool.
        default_pool: Whether the pool has dcluster's own candidates too.
    """

    n_clusters: Annotated[Any, AfterValidator(_count_or_range)] = None
    min_cluster_size: Count | None = None
    outliers: Flag = False
    unaided: Flag = False
    candidates: list[dict[str, Any]] = []
    default_pool: Flag = True

    @model_validator(mode="after")
    def _has_a_pool(self) -> Self:
        if not (self.default_pool or self.candidates):
            raise ValueError("default_pool = false needs some [[select.candidates]].")
        return self


class CandidatesFile(_Section):
    """The file of `dcluster select --candidates`, which has a job's `[[select.candidates]]` at its top."""

    candidates: Annotated[list[dict[str, Any]], Field(min_length=1)]


class OverlapSettings(_Section):
    """`[overlap]`: the neighbourhoods of CBO and of the R-value."""

    k: Annotated[OneOrMore[KRule], Field(min_length=1)] = ["auto"]
    rvalue_k: Count = 6


class Include(_Section):
    """A `[[datasets]]` entry that stands for another job's datasets."""

    job: str
    only: OneOrMore[str] | None = None
    collection: str | None = None
    max_rows: Annotated[Count, Field(ge=2)] | None = None


class Settings(_Section):
    """A job file's top level."""

    seed: Annotated[int, Field(strict=True)] = 0
    views: Annotated[OneOrMore[Annotated[Any, AfterValidator(_view)]], Field(min_length=1)] = ["minmax"]
    metric: Annotated[str, AfterValidator(check_metric)] | None = None
    repeats: Count = 1
    timeout: Annotated[float, Field(strict=True, gt=0)] = 600
    indices: OneOrMore[str] | None = None
    measure: Annotated[OneOrMore[str], Field(min_length=1)] = ["ari"]
    include_truth: Flag = False
    constraints: Sampling | None = None
    select: SelectSettings | None = None
    overlap: OverlapSettings = OverlapSettings()
    datasets: Annotated[list[dict[str, Any]], Field(min_length=1)]
    algorithms: list[dict[str, Any]]
    strategies: list[dict[str, Any]] = []
    questions: list[dict[str, Any]] = []

    @model_validator(mode="after")
    def _has_what_questions_need(self) -> Self:
        if self.constraints and self.constraints.suggested and self.select is None:
            raise ValueError("constraints.suggested needs a [select] section.")
        if self.questions and self.constraints is None:
            raise ValueError("[[questions]] need a [constraints] section, whose size is their number.")
        return self

    def views_under(self, metric: str) -> dict[str, str]:
        """The scaling for each of the job's views. Under some metrics the default is raw, not min-max."""
        is_raw = "views" not in self.model_fields_set and metric in ("cosine", "gower", "precomputed")
        return {view: "raw" if is_raw else view for view in self.views if isinstance(view, str)}


def validate(model: type[Model], content: object) -> Model:
    """Validate `content`. An unknown key is reported first, since a typo also leaves a key missing."""
    try:
        return model.model_validate(content)
    except ValidationError as error:
        fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    place = fault["loc"]
    match fault["type"]:
        case "extra_forbidden":
            keys = _model_at(model, place[:-1]).model_fields
            message = f"There is no key {place[-1]!r}. {suggest(str(place[-1]), keys)}"
        case "missing":
            message = "This key is required."
        case "value_error":
            message = str(fault["ctx"]["error"])
        case "list_type" if place[-1] in ("datasets", "algorithms", "strategies", "questions", "candidates"):
            message = f"Start each entry with [[{'.'.join(map(str, place))}]], in double brackets."
        case "model_type" | "dict_type":
            message = "It must be a table of keys and values."
        case _:
            message = fault["msg"].replace("Input should", "It must")
    raise Misplaced(place, message[0].upper() + message[1:] + "." * (message[-1] not in ".?"))


def _model_at(model: type[BaseModel], place: Place) -> type[BaseModel]:
    for key in place:
        if isinstance(key, str):
            annotation = model.model_fields[key].annotation
            kinds = (annotation, *get_args(annotation))
            model = next(kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel))
    return model
