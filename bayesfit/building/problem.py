"""From a config file to a `Problem`."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bayesfit.building.datasets import read_datasets
from bayesfit.building.extra import gaussian_dataset, python_term
from bayesfit.building.rotation import Rotation
from bayesfit.config.load import config_text, load_config
from bayesfit.config.running import Running
from bayesfit.config.schema import Config
from bayesfit.errors import InputError, located, suggest
from bayesfit.files import Files
from bayesfit.model.data import Dataset
from bayesfit.model.expression import Expression
from bayesfit.model.parameters import Parameters
from bayesfit.model.problem import Problem, Source
from bayesfit.model.variables import Variables
from bayesfit.running.basis import Basis
from bayesfit.running.tables import with_running

_log = logging.getLogger("bayesfit")


def read_problem(path: Path, overrides: Iterable[str] = (), checking: bool = False) -> Problem:
    """The config of a mass scan has a problem for each mass. For `checking`, take that of the heaviest."""
    inputs = Inputs.read(path, overrides)
    mass = inputs.config.model.mass
    with located(path):
        if checking and mass and (heaviest := inputs.config.coefficients[mass].max) is not None:
            return inputs.problem(inputs.parameters, inputs.start(inputs.parameters.fixed | {mass: heaviest}))
        return inputs.problem(inputs.parameters)


@dataclass(frozen=True)
class Inputs:
    """A config with its files read and checked. A mass scan makes many problems from one."""

    config: Config
    files: Files
    parameters: Parameters
    tables: list[Dataset]
    gaussians: list[Dataset]
    basis: Basis | None
    notes: tuple[str, ...] = ()

    @classmethod
    def read(cls, path: Path, overrides: Iterable[str] = ()) -> "Inputs":
        files = Files()
        config = load_config(path, overrides, files)
        with located(path):
            inputs = cls.of(config, files)
            inputs.check()
        return inputs

    @classmethod
    def of(cls, config: Config, files: Files) -> "Inputs":
        parameters, running = Parameters(config.coefficients), config.model.running
        tables, gaussians, notes = read_datasets(config, files), [], []
        if config.model.rotation:
            rotation = Rotation.read(config.model.rotation, files)
            notes += _listed("Operators that the rotation leaves out", _operators(tables) - rotation.rows.keys())
            tables = [replace(table, prediction=rotation(table.prediction)) for table in tables]
        for name, term in config.extra.items():
            with located(f"extra.{name}"):
                if any(name == table.name for table in tables):
                    raise InputError("a dataset has this name. Choose another.")
                gaussians += [] if term.file else [gaussian_dataset(name, term, parameters)]
        basis = Basis.named(running.basis, files) if running else None
        inputs = cls(config, files, parameters, tables, gaussians, basis)
        return replace(inputs, notes=(*notes, *inputs._left_out()))

    @property
    def known(self) -> set[str]:
        """The names that can act on the likelihood."""
        operators = set(self.basis.to_warsaw) if self.basis else _operators(self.tables)
        expressions = [Expression(c.expression) for c in self.config.coefficients.values() if c.expression]
        return operators.union(_operators(self.gaussians), self._start().names, *(e.names for e in expressions))

    @property
    def idle(self) -> list[str]:
        """The coefficients that act on nothing, unless on a user's code."""
        known = self.known
        return [name for name in self.parameters.coefficients if name not in known]

    @property
    def undefined(self) -> list[str]:
        """Free coefficients whose names mean nothing here."""
        if any(term.file for term in self.config.extra.values()):
            return []
        operators = _operators(self.tables)
        return [name for name in self.idle if name in self.parameters.free and name not in operators]

    def check(self) -> None:
        for name in self.undefined:
            raise InputError(
                f"coefficients.{name} is free, but is in no table{', not in the basis' * bool(self.basis)} and no "
                f"expression. {suggest(name, sorted(self.known))}"
            )
        coefficients, mass = self.config.coefficients, self.config.model.mass
        for key, names in {"mass": {mass} if mass else set(), "running.from_scale": self._start().names}.items():
            for name in sorted(names - coefficients.keys()):
                raise InputError(f"model.{key}: {name!r} is not under [coefficients]. {suggest(name, coefficients)}")
        if self.basis and (idle := self.idle):
            _log.warning("The running's basis does not define these, so they enter no table: %s", ", ".join(idle))

    def problem(self, parameters: Parameters, start: float | None = None) -> Problem:
        """With these parameters, and running from `start` if that is given."""
        running = self._running(parameters, start)
        external = []
        for name, term in self.config.extra.items():
            with located(f"extra.{name}"):
                external += [python_term(name, term, self.files, parameters, running)] if term.file else []
        source = Source(config_text(self.config), self.files.hashes, self.notes, self.config.output)
        datasets = self._datasets(parameters, running)
        sm = np.concatenate([dataset.sm for dataset in self.tables + self.gaussians])
        return Problem.from_datasets(
            datasets, parameters, sm, external=tuple(external), settings=self.config.fit, source=source
        )

    def start(self, values: Mapping[str, float]) -> float:
        """Where the running starts, in GeV, given the `values` that are fixed."""
        start = self._start()
        for name in sorted(start.names - values.keys()):
            raise InputError(
                f"model.running.from_scale depends on {name!r}, which is not fixed. Scan over the mass with "
                f"`bayesfit mass-scan`, or fix it, as with --set coefficients.{name}.value=5, or give a scale in GeV."
            )
        return float(start(values))

    def _start(self) -> Expression:
        with located("model.running.from_scale"):
            return Expression(str(self.config.model.running.from_scale) if self.config.model.running else "0")

    def _running(self, parameters: Parameters, start: float | None) -> Running | None:
        if (running := self.config.model.running) is None:
            return None
        return running.model_copy(update={"from_scale": self.start(parameters.fixed) if start is None else start})

    def _datasets(self, parameters: Parameters, running: Running | None) -> list[Dataset]:
        if not running and not parameters.nonlinear:
            return self.tables + self.gaussians
        variables = Variables.of(parameters)

        def rewritten(datasets: list[Dataset]) -> list[Dataset]:
            return [replace(dataset, prediction=variables.rewrite(dataset.prediction)) for dataset in datasets]

        if running and self.basis:
            tables = with_running(self.tables, variables, self.basis, float(running.from_scale), running)
            return tables + rewritten(self.gaussians)
        return rewritten(self.tables + self.gaussians)

    def _left_out(self) -> Iterator[str]:
        """What the config or the tables hold, and the fit leaves out."""
        kept, operators = {table.name for table in self.tables}, _operators(self.tables)
        dropped = [entry.name for entry in self.config.data.datasets if entry.name not in kept]
        yield from _listed("Datasets excluded, or with no point left", dropped)
        if self.basis:
            yield from _listed("Not in the running's basis, and so in no table", self.idle)
            unlisted = operators - self.parameters.coefficients.keys()
            yield from _listed("Operators that only running turns on", unlisted & self.basis.from_warsaw.keys())
            zero = operators - self.basis.from_warsaw.keys()
        else:
            yield from _listed("Fixed or derived, but in no table", set(self.idle) - set(self.parameters.free))
            zero = operators - self.parameters.coefficients.keys()
        yield from _listed("Operators in the tables that are taken as zero", zero)


def _operators(datasets: list[Dataset]) -> set[str]:
    return {name for dataset in datasets for name in dataset.prediction.names}


def _listed(heading: str, names: Iterable[str]) -> list[str]:
    return [f"{heading}: {', '.join(sorted(names))}"] if names else []
