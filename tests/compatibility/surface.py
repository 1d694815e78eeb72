"""The public surface of the dcluster that is imported: python -m tests.compatibility.surface RESULTS

RESULTS is the folder of any run, whose tables give their columns.
"""

import dataclasses
import inspect
import json
import sys
from pathlib import Path

import pyarrow.parquet as pq
import typer.main

import dcluster.algorithms
from dcluster.algorithms.registry import registered as algorithms
from dcluster.cli import build_app
from dcluster.data import DatasetSpec
from dcluster.measures.indices import registered as indices
from dcluster.study.job.schema import Include, Settings
from dcluster.study.job.shipped import shipped_jobs

ARROW_TYPES = {
    "BOOLEAN": "bool",
    "INTEGER": "int32",
    "BIGINT": "int64",
    "DOUBLE": "double",
    "VARCHAR": "string",
    "TIMESTAMP WITH TIME ZONE": "timestamp[us, tz=UTC]",
}
ARROW_TYPES |= {f"{name}[]": f"list<element: {kind}>" for name, kind in ARROW_TYPES.items()}


def facts(results):
    """Each thing that a program may rely on, as a line of text. A later release may only add lines."""
    names = [f"algorithm {name}" for name in algorithms()] + [f"index {name}" for name in indices()]
    names += [f"job {name}" for name in shipped_jobs()]
    return sorted({*names, *_python(), *_commands(), *_job_keys(), *_columns(Path(results))})


def _python():
    for module in (dcluster, dcluster.algorithms):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            yield f"name {path}"
            if not inspect.isclass(value):
                yield from _arguments(path, value)
                continue
            if issubclass(value, Exception):
                yield f"base {path} {value.__base__.__name__}"
            elif name != "Selection":  # which only `select` makes
                yield from _arguments(path, value)
            fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
            for member in {*dir(value), *(field.name for field in fields)}:
                if not member.startswith("_") and not member.endswith("_request"):  # scikit-learn's routing
                    yield f"name {path}.{member}"
                    if getattr(getattr(value, member, None), "__module__", "").startswith("dcluster"):
                        yield from _arguments(f"{path}.{member}", getattr(value, member))


def _arguments(path, function):
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        default = "" if each.default is each.empty else f"={each.default!r}"
        yield f"argument {path}({each.name}{default})"
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            yield f"position {path}({each.name}) {position}"


def _commands():
    root = typer.main.get_command(build_app())
    for name, command in {"": root, **root.commands}.items():
        for position, each in enumerate(command.params):
            if each.param_type_name == "argument":
                yield f"command {name} argument {position}" + " optional" * (not each.required)
                continue
            kind = "flag" if each.is_flag else "values" if each.multiple else "value"
            default = getattr(each.default, "value", each.default)
            for flag in (*each.opts, *each.secondary_opts):
                yield f"command {name} {flag} {kind} {default}"


def _job_keys():
    for model in (Settings, DatasetSpec, Include):
        schema = model.model_json_schema()
        for section, content in {model.__name__: schema, **schema.get("$defs", {})}.items():
            for key, about in content["properties"].items():
                default = about.get("default")
                yield f"key {section}.{key} {'' if isinstance(default, dict) else json.dumps(default)}"


def _columns(results):
    """What a query sees. If the table has a folder, the column must be in its files too, with that type."""
    opened = dcluster.open_results(results)
    for name in opened.tables:
        described = opened.query(f'select column_name, column_type from (describe "{name}")')
        columns = {(column, ARROW_TYPES[kind]) for column, kind in described.itertuples(index=False)}
        for file in (results / name).glob("*.parquet"):
            columns &= {(column.name, str(column.type)) for column in pq.read_schema(file)}
        yield from (f"column {name}.{column} {kind}" for column, kind in columns)


if __name__ == "__main__":
    print("\n".join(facts(sys.argv[1])))
