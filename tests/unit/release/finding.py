"""Today's code, found by tag or by name, so that the pins do not depend on where it lives."""

import importlib
import pkgutil
from functools import cache

from msgspec import Struct

import arrivals


@cache
def _modules():
    names = [each.name for each in pkgutil.walk_packages(arrivals.__path__, "arrivals.")]
    return [importlib.import_module(name) for name in names if not name.endswith("__main__")]


def _below(kind):
    return {each for child in kind.__subclasses__() for each in (child, *_below(child))}


@cache
def structs():
    ours = {module.__name__ for module in _modules()}
    return [each for each in _below(Struct) if each.__module__ in ours]


def tags():
    return {each.__struct_config__.tag for each in structs()} - {None}


def _only(found, what):
    assert len(found) == 1, f"{len(found)} candidates for {what}: {found}"
    return found[0]


def tagged(tag):
    return _only([each for each in structs() if each.__struct_config__.tag == tag], tag)


def with_fields(*names):
    """For the stored types that have no tag."""
    return _only(
        [each for each in structs() if {*names} <= {*each.__struct_encode_fields__}], names
    )


def named(name):
    """A function or a class, from the module that defines it."""
    defined = [
        value
        for module in _modules()
        if getattr(value := vars(module).get(name), "__module__", None) == module.__name__
    ]
    return _only(defined, name)
