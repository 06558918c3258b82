"""Holds the package's surface against api/python.txt. With UPDATE=1 it records what is new."""

import dataclasses
import inspect
import os
from importlib.metadata import version

import lacuna


def lines_of_function(name, function):
    yield f"{name}: function"
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        where = "" if parameter.kind == parameter.KEYWORD_ONLY else f" {place}"
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        if parameter.name != "self":
            yield f"{name}({parameter.name}): {parameter.kind.description}{where}{default}"


def lines_of_class(name, kind):
    yield f"{name}: class"
    own = [base for base in kind.__mro__ if base.__module__.startswith("lacuna")]
    # What a class inherits from elsewhere is promised there.
    foreign = next(base for base in kind.__mro__ if base not in own and base.__name__ != "Generic")
    yield f"{name}: is a {foreign.__module__.partition('.')[0]} {foreign.__name__}"
    yield from (f"{name}.{field}: field {place}" for place, field in enumerate(getattr(kind, "_fields", ())))
    if dataclasses.is_dataclass(kind):
        yield from (f"{name}.{field.name}: field" for field in dataclasses.fields(kind))
    for member in {member for base in own for member in vars(base)}:
        if member.startswith("_") and member not in ("__init__", "__enter__", "__len__", "__contains__"):
            continue
        value = getattr(kind, member)
        if isinstance(value, property):
            yield f"{name}.{member}: property"
        elif callable(value) and not member.endswith("_request"):  # scikit-learn adds those.
            assert member.startswith("_") or value.__doc__, f"{name}.{member} has no docstring"
            yield from lines_of_function(f"{name}.{member}", value)


def test_the_surface_is_the_recorded_one(repository):
    current = set()
    for name in lacuna.__all__:
        value = getattr(lacuna, name)
        assert value.__doc__, f"{name} has no docstring"
        current.update((lines_of_class if inspect.isclass(value) else lines_of_function)(name, value))
    record = repository / "api" / "python.txt"
    recorded = set(record.read_text().splitlines())
    assert not recorded - current, "These lines no longer hold, which breaks programs."
    if os.environ.get("UPDATE"):
        record.write_text("".join(f"{line}\n" for line in sorted(current)))
    else:
        assert not current - recorded, "If these are to be kept for good, run 'UPDATE=1 .ci/run wheel'."


def test_the_version_is_the_distributions():
    assert lacuna.__version__ == version("lacuna-sparse")
