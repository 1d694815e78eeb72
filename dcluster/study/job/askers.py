"""A `[[questions]]` entry: a question strategy, in each of its variants."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dcluster.errors import InputError
from dcluster.study.job.axes import listed, plain_points, read_axes, read_label, read_name, variant_name
from dcluster.study.job.plugins import QUESTIONS, Plugin
from dcluster.study.job.schema import at

_KEYWORDS = ("name", "label", "view")


@dataclass(frozen=True)
class Asker:
    """A question strategy with its parameters.

    Attributes:
        label: Its name in the results, which is also the `source` of its constraint sets.
        view: The view that it gets as X. None means the job's first.
    """

    label: str
    plugin: Plugin
    params: dict[str, Any]
    view: str | None = None

    @property
    def changed(self) -> dict[str, Any]:
        """The parameters that differ from the function's defaults."""
        defaults, empty = self.plugin.defaults, inspect.Parameter.empty
        return {name: value for name, value in self.params.items() if defaults.get(name, empty) != value}

    @property
    def promises_labels(self) -> bool:
        """Whether the function is annotated as returning a clustering. Only a dry run relies on that."""
        promised = inspect.signature(self.plugin.function).return_annotation
        return promised not in (None, "None", inspect.Signature.empty)


def parse_askers(content: Mapping[str, Any]) -> list[Asker]:
    name = read_name(content, QUESTIONS.noun, "cobras")
    with at("name"):
        plugin = Plugin.load(name, QUESTIONS)
        if "oracle" not in plugin.wants:
            raise InputError(f"{name} has no parameter 'oracle', so it cannot ask.")
    params = {key: value for key, value in content.items() if key not in _KEYWORDS}
    for key in params.keys() & plugin.wants:
        with at(key):
            raise InputError(f"dcluster supplies {key} itself.")
    axes = read_axes(params, name, plugin.function, plugin.defaults, _KEYWORDS)
    stem = read_label(content) or name
    return [
        Asker(variant_name(stem, point, listed(params)), plugin, point, content.get("view"))
        for point in plain_points(axes, QUESTIONS.noun)
    ]
