"""A `[[datasets]]` entry of a job file."""

import os
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from dcluster.data.cells.missing import as_values
from dcluster.data.files.locations import STDIN, is_http, is_url, redact, split_name
from dcluster.data.files.patterns import anchored, companions, matches
from dcluster.data.labels.ids import MatchBy
from dcluster.data.labels.labels import noise_names
from dcluster.data.sources.builtin import BUILTINS
from dcluster.data.sources.references import is_clustbench, labels_beside, references
from dcluster.data.tables.layout import Layout, Names, Text
from dcluster.errors import InputError, suggest

Location = Annotated[Text, BeforeValidator(lambda v: os.fspath(v) if isinstance(v, os.PathLike) else v)]
Locations = Annotated[
    tuple[Location, ...], BeforeValidator(lambda v: (v,) if isinstance(v, str | os.PathLike) else v)
]

Values = Annotated[tuple[str, ...], BeforeValidator(as_values)]

COMPANIONS = ("labels", "constraints", "candidates")
"""The keys that name further files of a dataset."""

_ORIGINS = ("path", "url", "openml", "builtin")
_FILE_SETTINGS = ("sha256", "members", *Layout.model_fields)


class Source(Layout):
    """One place that holds a dataset, and how to read its columns."""

    path: Location | None = None
    url: Text | None = None
    openml: Annotated[int, Field(gt=0, strict=True)] | None = None
    builtin: str | None = None

    sha256: Annotated[str, Field(pattern="^[0-9a-fA-F]{64}$")] | None = None
    members: Names = ()

    target: Text | None = None
    noise: Annotated[tuple[str, ...], BeforeValidator(noise_names)] | None = None
    id: Text | None = None
    drop: Names = ()
    numeric: Literal["all"] | Names = ()
    nominal: Names = ()
    text: Names = ()
    text_model: Location | None = None
    missing: Literal["impute", "median", "drop"] = "impute"
    missing_values: Values = ()
    not_missing: Values = ()

    @field_validator("builtin")
    @classmethod
    def _is_builtin(cls, name: str | None) -> str | None:
        if name is not None and name not in BUILTINS:
            raise ValueError(f"there is no builtin dataset {name!r}. {suggest(name, BUILTINS)}")
        return name

    @field_validator("url")
    @classmethod
    def _is_url(cls, url: str | None) -> str | None:
        if url is not None and not is_url(url):
            raise ValueError("a url starts with a scheme such as https:// or s3://; use path for a file")
        return url

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        choices = [key for key in (*_ORIGINS, "sources") if key in type(self).model_fields]
        given = [key for key in choices if getattr(self, key)]
        if len(given) != 1:
            found = f", not {' and '.join(given)}" if given else ""
            raise ValueError(f"give exactly one of {', '.join(choices)}{found}")
        stray = [key for key in _FILE_SETTINGS if getattr(self, key) not in (None, ())]
        if self.location is None and stray:
            raise ValueError(f"{stray[0]} goes with a path or a url")
        if self.sha256 and not is_http(self.location or ""):
            raise ValueError("sha256 goes with an http(s) url")
        return self

    @property
    def location(self) -> str | None:
        return self.path or self.url

    @property
    def is_remote(self) -> bool:
        return self.openml is not None or is_url(self.location or "")


COLUMN_SETTINGS = [key for key in Source.model_fields if key not in (*_ORIGINS, *_FILE_SETTINGS)]


class DatasetSpec(Source):
    """A dataset of a job. Its column settings hold for each of its `sources` that does not set its own."""

    name: Text | None = None
    sources: tuple[Source, ...] = ()
    labels: Locations = ()
    constraints: Locations | None = None
    candidates: Locations = ()
    candidate_noise: Annotated[tuple[str, ...], BeforeValidator(noise_names)] | None = None
    match_by: MatchBy | None = None
    collection: Text | None = None
    max_rows: Annotated[int, Field(ge=2, strict=True)] | None = None

    @model_validator(mode="after")
    def _keeps_named_rows(self) -> Self:
        drops_rows = self.missing == "drop" or any(source.missing == "drop" for source in self.sources)
        if self.labels and drops_rows:
            raise ValueError('missing = "drop" would remove rows that the labels file refers to')
        for key in ("constraints", "candidates"):
            if getattr(self, key) and self.max_rows:
                raise ValueError(f"max_rows would remove rows that the {key} file refers to")
            if getattr(self, key) and drops_rows and not self.id:
                raise ValueError(f'missing = "drop" renumbers the rows, so the {key} file needs an id column')
        return self

    @model_validator(mode="after")
    def _has_one_truth(self) -> Self:
        if self.labels and (self.target or any(source.target for source in self.sources)):
            raise ValueError("give target for a column of classes, or labels for a file of them, not both")
        return self

    def files(self, key: Literal["labels", "constraints", "candidates"]) -> list[str]:
        """The files of a key, each once: as listed, and those of each pattern in natural order.

        After `expand`, labels has at most one.
        """
        patterns = companions(getattr(self, key) or (), default_name(self))
        return [*dict.fromkeys(file for each in patterns for file in matches(each))]


def parse_spec(path: str | os.PathLike, **settings: Any) -> DatasetSpec:
    """The entry for a path or URL, with further keys of a job's dataset."""
    if not os.fspath(path):
        raise InputError("The path of the data is empty.")
    try:
        return DatasetSpec.model_validate({"path": path} | settings)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault["ctx"]["error"] if fault["type"] == "value_error" else fault["msg"]
        raise InputError(": ".join([*map(str, fault["loc"][:1]), f"{cause}."])) from None


def default_name(spec: DatasetSpec) -> str:
    """The name given, or else that of the first source: a file's stem, a builtin's name, or openml-ID."""
    first = spec.sources[0] if spec.sources else spec
    if spec.name is None and first.location:
        return "stdin" if first.location == STDIN else split_name(first.location)[0] or "dataset"
    return spec.name or first.builtin or f"openml-{first.openml}"


def expand(spec: DatasetSpec, base_dir: str | os.PathLike) -> list[DatasetSpec]:
    """One named entry for each file that `spec` matches and each file of its labels, with absolute paths."""

    def located(source: Source) -> dict[str, object]:
        """A text model is a folder if there is one of that name, and else a name on the hub."""
        model = source.text_model and anchored(source.text_model, base_dir)
        return {"text_model": model} if model and os.path.isdir(model) else {}

    changes = located(spec)
    if spec.sources:
        changes["sources"] = tuple(
            source.model_copy(
                update=located(source) | ({"path": anchored(source.path, base_dir)} if source.path else {})
            )
            for source in spec.sources
        )
    specs = [spec.model_copy(update=changes)]
    if spec.location:
        locations = matches(spec.location, base_dir)
        if spec.name and len(locations) > 1:
            raise InputError(
                f"{redact(spec.location)} matches {len(locations)} files, which cannot all be named "
                f"{spec.name!r}. Leave the name out."
            )
        specs = [specs[0].model_copy(update={"path" if spec.path else "url": each}) for each in locations]
    return [entry for each in specs for entry in _entries(each, base_dir)]


def _entries(spec: DatasetSpec, base_dir: str | os.PathLike) -> list[DatasetSpec]:
    """The datasets that one table makes: one for each file of labels, or else just one."""
    name = default_name(spec)
    changes: dict[str, object] = {
        key: companions(given, name, base_dir) for key in COMPANIONS if (given := getattr(spec, key))
    }
    labels: Sequence[str] = spec.labels
    if not ("labels" in spec.model_fields_set or spec.target or spec.missing == "drop"):
        labels = labels_beside(spec.location or "")
    if not labels:
        return [spec.model_copy(update=changes | {"name": name})]
    found = references(labels, name, base_dir, is_named=bool(spec.name and spec.labels))
    if spec.header is None and split_name(spec.location or "")[1] == ".data" and is_clustbench(found[0][1]):
        changes["header"] = False
    return [spec.model_copy(update=changes | {"name": each, "labels": (file,)}) for each, file in found]
