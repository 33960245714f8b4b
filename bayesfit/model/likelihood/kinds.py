"""From the name of a kind of term to its class."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from bayesfit.errors import InputError, suggest
from bayesfit.model.likelihood import terms
from bayesfit.model.likelihood.term import Term


@cache
def kind(name: str) -> type[Term]:
    known = [module.name for module in iter_modules(terms.__path__)]
    if name not in known:
        raise InputError(f"there is no likelihood {name!r}. {suggest(name, known)}")
    return import_module(f"{terms.__name__}.{name}").TERM
