"""The public names, and the methods and properties of those that are classes."""

import inspect

import dcluster
import dcluster.algorithms

NAMES = {name: getattr(module, name) for module in (dcluster, dcluster.algorithms) for name in module.__all__}


def members(cls):
    """The public methods and properties that dcluster defines, and not scikit-learn or Python."""
    bases = (base for base in cls.__mro__ if ":meta private:" not in (base.__doc__ or ""))
    own = (vars(base) for base in bases if base.__module__.startswith("dcluster."))
    names = sorted({name for each in own for name in each if not name.startswith("_")})
    found = {name: getattr(cls, name) for name in names if not name.endswith("_request")}  # metadata routing
    return {name: value for name, value in found.items() if callable(value) or hasattr(value, "__get__")}


def parameters(value):
    """Those that a user passes. Exceptions have none, nor have the classes that only dcluster makes."""
    if inspect.isclass(value) and issubclass(value, Exception):
        return {}
    found = {name: each for name, each in inspect.signature(value).parameters.items() if name != "self"}
    return {} if any(name.startswith("_") for name in found) else found


def _methods():
    for cls in filter(inspect.isclass, NAMES.values()):
        yield from filter(inspect.isfunction, members(cls).values())


CALLABLES = NAMES | {method.__qualname__: method for method in _methods()}
