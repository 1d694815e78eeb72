"""How a file is written. Whatever is not set is worked out from its content."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from dcluster.errors import InputError

Text = Annotated[str, Field(min_length=1)]
Names = Annotated[tuple[str, ...], BeforeValidator(lambda v: (v,) if isinstance(v, str) else v)]

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


class Layout(BaseModel):
    """The settings that settle what a text file or a workbook leaves open."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    units: bool | None = None
    skip_rows: Annotated[int, Field(ge=0, strict=True)] | None = None
    skip_footer: Annotated[int, Field(ge=0, strict=True)] | None = None
    empty_rows: Literal["keep", "skip"] | None = None
    quotes: bool | None = None
    encoding: Text | None = None
    sheet: Text | None = None
    columns: Names = ()

    @field_validator("separator")
    @classmethod
    def _is_one_character(cls, given: str | None) -> str | None:
        if given is None:
            return None
        separator = _SEPARATOR_NAMES.get(given.lower(), given)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
            raise ValueError("give one character such as ';', or tab or space")
        return separator

    @field_validator("encoding")
    @classmethod
    def _is_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f"{name!r} is unknown; examples are utf-8, utf-16-le and cp1251") from None
        return name

    @staticmethod
    def of(settings: Mapping[str, Any]) -> "Layout":
        """The layout among the settings of a dataset."""
        return Layout(**{key: value for key, value in settings.items() if key in Layout.model_fields})

    def but(self, **changes: Any) -> "Layout":
        """The layout alone, without a subclass's settings, and with some changes."""
        return Layout.model_construct(**{key: getattr(self, key) for key in Layout.model_fields} | changes)


UNKNOWN = Layout()


class Unsettled(InputError):
    """A fault that a setting may mend. Its arguments are the cause, and a sentence that names the setting."""

    def __str__(self) -> str:
        return " ".join(self.args)


def setting(key: str, value: Any) -> str:
    """A setting for a message, both as a flag and as the key of a job file."""
    flag = key.replace("_", "-")
    typed = f"--{flag}" if value is True else f"--no-{flag}" if value is False else f"--{flag} {value!r}"
    return f"{typed} (in a job, {key} = {json.dumps(value, ensure_ascii=False)})"
