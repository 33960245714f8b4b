"""The fits that configs stand for: one each, or every combination of the axes under `[vary]`."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from bayesfit import limits
from bayesfit.config.load import Overrides, merged, overridden, read_content
from bayesfit.config.schema import Config
from bayesfit.config.validation import validate
from bayesfit.errors import InputError, located
from bayesfit.files import Files, by_stem

_MOST_FITS = 10_000  # from one config
_OPTION = re.compile(r"\w[\w.+-]*")  # it becomes part of a file's name


@dataclass(frozen=True)
class Fit:
    """A config, with an option chosen on each of its axes."""

    name: str
    path: Path
    options: dict[str, str] = field(default_factory=dict)

    def config(self, overrides: Overrides, files: Files) -> Config:
        """The axes act in their order, and then the overrides."""
        content = read_content(self.path, files)
        with located(self.path):
            axes = _checked(content.pop("vary", {}))
            for axis, option in self.options.items():
                content = merged(content, axes[axis][option])
            return validate(Config, overridden(content, overrides))


def fits_of(configs: Iterable[str | Path]) -> list[Fit]:
    """A fit is named by its config's stem, or by its options. Where configs share those, the stem goes first."""
    families = [_variations(stem, path) for stem, path in by_stem(configs, ".toml").items()]
    counts = Counter(fit.name for family in families for fit in family)
    fits = []
    for family in families:
        if len(families) > 1 and family[0].options and any(counts[fit.name] > 1 for fit in family):
            family = [replace(fit, name=f"{fit.path.stem}-{fit.name}") for fit in family]
        fits += family
    [(name, count)] = Counter(fit.name for fit in fits).most_common(1)
    if count > 1:
        raise InputError(f"{count} fits would be named {name!r}. Rename a config, or an option under [vary].")
    return fits


def _variations(stem: str, path: Path) -> list[Fit]:
    try:
        text = Files().text(path)
        may_vary = "vary" in text or "extends" in text  # parsing hundreds of configs would take seconds
        axes = _checked(read_content(path, Files()).get("vary", {})) if may_vary else {}
    except InputError:
        axes = {}  # the fit will fail with this message, and stop no other
    if not axes:
        return [Fit(stem, path)]
    return [Fit("-".join(chosen), path, dict(zip(axes, chosen, strict=True))) for chosen in product(*axes.values())]


def _checked(axes: Any) -> dict[str, dict[str, Any]]:
    if not isinstance(axes, dict):
        raise InputError("vary should hold tables, such as [vary.order].")
    for axis, options in axes.items():
        with located(f"vary.{axis}"):
            _check_options(options)
    limits.at_most(math.prod(map(len, axes.values())), _MOST_FITS, "combinations under [vary]")
    return axes


def _check_options(options: Any) -> None:
    if not isinstance(options, dict) or not options:
        raise InputError("should list options, such as linear = { model.quadratic = false }.")
    for name, changes in options.items():
        if not isinstance(changes, dict):
            raise InputError(f"{name} should be a table of the keys that it changes, or {{}} for none.")
        if not _OPTION.fullmatch(name):
            raise InputError(f"{name!r} cannot be part of a file's name. Use letters, digits and _ . + -")
