"""From a config file to a `Problem`, in two steps: `Inputs` reads, and its `problem` builds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path

from bayesfit.basis.definitions import Basis
from bayesfit.basis.dimensions import known_orders, with_dimensions
from bayesfit.basis.rotation import Rotation
from bayesfit.basis.running.run_tables import RunningRows
from bayesfit.building.basis_check import require_one_basis
from bayesfit.building.data_entries import Cache, chosen, read_datasets, read_left_out
from bayesfit.building.earlier import Earlier, nuisances_of, read_earlier
from bayesfit.building.extra_terms import extra_dataset, is_table
from bayesfit.building.python_terms import python_term
from bayesfit.config.load import Overrides, config_text, load_config
from bayesfit.config.running_settings import Running
from bayesfit.config.schema import Config
from bayesfit.errors import InputError, located, suggest
from bayesfit.files import Files
from bayesfit.model.conventions import require_one_scale, with_stated_scales
from bayesfit.model.dataset import Dataset, frame_of
from bayesfit.model.expansion import truncated
from bayesfit.model.expression import Expression
from bayesfit.model.folding import folded, with_helpers, with_rows
from bayesfit.model.inequalities import names_in
from bayesfit.model.joining import check_assumptions, check_joinable, frames_of, require_one_frame
from bayesfit.model.parameters import Parameters
from bayesfit.model.problem import Problem, Source
from bayesfit.model.python_term import PythonTerm
from bayesfit.model.variables import Variables


def read_problem(path: Path, overrides: Overrides = (), checking: bool = False) -> Problem:
    """The config of a mass scan has a problem for each mass. For `checking`, take that of the heaviest."""
    inputs = Inputs.read(path, overrides)
    mass = inputs.config.model.mass
    with located(path):
        if checking and mass and (heaviest := inputs.config.coefficients[mass].max) is not None:
            return inputs.problem(inputs.parameters, inputs.start(inputs.parameters.fixed | {mass: heaviest}))
        return inputs.problem(inputs.parameters)


@dataclass(frozen=True)
class Inputs:
    """A config with its files read. A mass scan makes many problems from one.

    `tables` are in operators, which the running acts on, and `direct` datasets are in the coefficients themselves.
    """

    config: Config
    files: Files
    parameters: Parameters
    tables: list[Dataset]
    direct: list[Dataset]
    earlier: list[Earlier]
    basis: Basis | None
    rotation: Rotation | None
    cache: Cache = field(repr=False)
    notes: tuple[str, ...] = ()

    @classmethod
    def read(cls, path: Path, overrides: Overrides = (), cache: Cache | None = None) -> "Inputs":
        files = Files()
        config = load_config(path, overrides, files)
        with located(path):
            inputs = cls.of(config, files, cache)
            inputs.check()
        return inputs

    @classmethod
    def of(cls, config: Config, files: Files, cache: Cache | None = None) -> "Inputs":
        """Configs that are given the same `cache`, at first an empty dict, read each dataset's files once."""
        cache = {} if cache is None else cache
        entries = [entry for entry in config.data.datasets if not entry.result]
        earlier = [each for entry in config.data.datasets if entry.result for each in read_earlier(entry, files)]
        names = chosen(config.data, [*entries, *earlier])
        earlier = [each for each in earlier if each.name in names]
        tables = read_datasets([entry for entry in entries if entry.name in names], config, files, cache)
        direct: list[Dataset] = []
        for name, term in config.extra.items():
            with located(f"extra.{name}"):
                if any(name == table.name for table in tables):
                    raise InputError("a dataset has this name. Choose another.")
                if not term.file:
                    (tables if is_table(term) else direct).append(extra_dataset(name, term, config, files))
        if not tables and not earlier and not config.extra:
            cause = "no point is left. Relax include, exclude, drop_bins or cutoff."
            raise InputError(f"data: {cause}" if config.data.datasets else "data.datasets is missing. Add it.")
        rotation = Rotation.read(config.model.rotation, files) if config.model.rotation else None
        unrotated = _operators(tables) - rotation.rows.keys() if rotation else set()
        notes = _listed("Operators that the rotation leaves out", unrotated)
        stored = [each.dataset for each in earlier]
        coefficients = config.coefficients | nuisances_of(earlier, config.coefficients)
        coefficients = with_dimensions(coefficients, [*tables, *stored])
        parameters = Parameters(with_helpers(coefficients, [*tables, *stored]), config.prior.require)
        tables = [as_modelled(table, config, parameters, rotation) for table in tables]
        basis = Basis.named(config.model.running.basis, files) if config.model.running else None
        require_one_basis(tables, stored, config, parameters, basis)
        require_one_scale([*tables, *stored])
        return cls(config, files, parameters, tables, direct, earlier, basis, rotation, cache, tuple(notes))

    @cached_property
    def known(self) -> set[str]:
        """The names that can act on the likelihood."""
        operators = _operators(self.tables)
        if self.basis:
            operators = set(self.basis.to_warsaw) | (operators & self._kept_unrun)
        expressions = [Expression(c.expression) for c in self.parameters.given.values() if c.expression]
        stored = [(*each.parameters.free, *(each.dataset.provenance.operators or ())) for each in self.earlier]
        read = [*(expression.names for expression in expressions), *map(names_in, self.parameters.require)]
        return operators.union(_operators(self.direct), self._start.names, *stored, *read)

    @property
    def idle(self) -> list[str]:
        """The coefficients that act on nothing, unless on a user's code."""
        return [name for name in self.config.coefficients if name not in self.known]

    @property
    def undefined(self) -> list[str]:
        """Free coefficients whose names mean nothing here, even in the data that are cut."""
        if any(term.file for term in self.config.extra.values()):
            return []
        operators = _operators(self.tables)
        names = [name for name in self.idle if name in self.parameters.free and name not in operators]
        return [name for name in names if name not in self._cut_operators] if names else []

    def check(self) -> None:
        if undefined := self.undefined:
            places = "no table, not in the basis and no expression" if self.basis else "no table and no expression"
            raise InputError(
                f"coefficients.{undefined[0]} is free, but is in {places}. {suggest(undefined[0], sorted(self.known))}"
            )
        coefficients, mass = self.config.coefficients, self.config.model.mass
        if mass and mass not in coefficients:
            raise InputError(f"model.mass: {mass!r} is not under [coefficients]. {suggest(mass, coefficients)}")
        if name := min(self._start.names - coefficients.keys(), default=None):
            raise InputError(
                f"model.running.from_scale: {name!r} is not under [coefficients]. {suggest(name, coefficients)}"
            )
        self._check_basis()

    def problem(self, parameters: Parameters, start: float | None = None, like: Problem | None = None) -> Problem:
        """With these parameters, and running from `start` if that is given.

        A problem `like` it, from the same inputs, lends its terms, so that only the tables are made again.
        """
        running = self.running(parameters, start)
        python_terms = self._python_terms(parameters, running)
        datasets = self.datasets(parameters, running)
        if like is not None:
            return like.with_datasets(folded(datasets, parameters), parameters=parameters, python_terms=python_terms)
        notes = (*self.notes, *self._left_out(), *(f"{d.name}: {note}" for d in datasets for note in d.notes))
        source = Source(config_text(self.config), self.files.hashes, notes, self.config.output)
        details = {"python_terms": python_terms, "settings": self.config.fit, "source": source}
        return Problem.from_datasets(datasets, parameters, **details)

    def datasets(self, parameters: Parameters, running: Running | None) -> list[Dataset]:
        """All that are fitted, with the running done."""
        frame = frame_of(running.from_scale, self.basis.name) if running and self.basis else frame_of(None)
        if running and self.basis and self.tables:
            tables = [table.settled(parameters.sm, frame, self.basis.to_warsaw) for table in self.tables]
            tables = list(with_rows(tables, self.running_rows.at(float(running.from_scale), Variables.of(parameters))))
        else:
            tables = [table.settled(parameters.sm, frame) for table in self.tables]
        datasets = tables + self.direct
        for name, members in groupby(self.earlier, lambda each: each.entry.name):
            group = list(members)
            stored = [each.dataset for each in group]
            with located(f"dataset {name!r}"):
                check_joinable(datasets, stored)
                check_assumptions(stored, group[0].parameters, parameters)
            datasets += stored
        if running:  # its start and basis must hold for earlier fits, even if it has no table of its own
            require_one_frame({frame: "this fit"} | frames_of(datasets))
        return datasets

    def start(self, values: Mapping[str, float]) -> float:
        """Where the running starts, in GeV, given the `values` that are fixed."""
        if name := min(self._start.names - values.keys(), default=None):
            raise InputError(
                f"model.running.from_scale depends on {name!r}, which is not fixed. Scan over the mass with "
                f"`bayesfit mass-scan`, or fix it, as with --set coefficients.{name}.value=5, or give a scale in GeV."
            )
        return float(self._start(values))

    @cached_property
    def running_rows(self) -> RunningRows:
        assert self.basis and self.config.model.running
        return RunningRows(self.tables, self.basis, self.config.model.running, self.parameters.of_nuisances_alone)

    @cached_property
    def _start(self) -> Expression:
        with located("model.running.from_scale"):
            return Expression(str(self.config.model.running.from_scale) if self.config.model.running else "0")

    @property
    def _kept_unrun(self) -> Set[str]:
        """The coefficients that enter the tables as they are, if the running's basis lacks them."""
        running = self.config.model.running
        keeps_all = running is not None and running.outside_basis == "unrun"
        return self.parameters.given.keys() if keeps_all else self.parameters.of_nuisances_alone

    @cached_property
    def _cut_operators(self) -> set[str]:
        fitted = {table.name for table in self.tables}
        entries = [entry for entry in self.config.data.datasets if entry.name not in fitted and not entry.result]
        datasets = read_left_out(entries, self.config, self.cache)
        if self.rotation:
            datasets = [replace(dataset, prediction=self.rotation(dataset.prediction)) for dataset in datasets]
        keys = [Expression(text).names for dataset in datasets for text in dataset.expressions]
        earlier = [each for entry in self.config.data.datasets if entry.result for each in read_earlier(entry, Files())]
        return _operators(datasets).union(*keys, *(each.parameters.free for each in earlier))

    def _check_basis(self) -> None:
        """An extra term lists its operators one by one, so one that the running does not know is a mistake."""
        running = self.config.model.running
        if not self.basis or not running or running.outside_basis != "refuse":
            return
        for table in self.tables:
            unknown = [
                name for name in table.prediction.names if name not in self.basis.from_warsaw.keys() | self._kept_unrun
            ]
            if table.own_scales and unknown:
                raise InputError(
                    f"extra.{table.name}: the running's basis has no operator {unknown[0]!r}. "
                    + suggest(unknown[0], self.basis.from_warsaw)
                )

    def running(self, parameters: Parameters, start: float | None = None) -> Running | None:
        if (running := self.config.model.running) is None:
            return None
        return running.model_copy(update={"from_scale": self.start(parameters.fixed) if start is None else start})

    def _python_terms(self, parameters: Parameters, running: Running | None) -> tuple[PythonTerm, ...]:
        terms = []
        for name, term in self.config.extra.items():
            if term.file:
                with located(f"extra.{name}"):
                    terms.append(python_term(name, term, self.files, parameters, running))
        return tuple(terms)

    def _left_out(self) -> Iterator[str]:
        """What the config or the tables hold, and the fit leaves out."""
        kept = {table.name for table in self.tables} | {each.entry.name for each in self.earlier}
        dropped = [entry.name for entry in self.config.data.datasets if entry.name not in kept]
        yield from _listed("Datasets excluded, or with no point left", dropped)
        running = self.config.model.running
        if running and running.basis != "smefit" and running.yukawa != "full":
            yield f'With yukawa = "{running.yukawa}" the CKM angles are zero, so the running changes no flavour.'
        operators, listed = _operators(self.tables), self.parameters.given.keys()
        if self.basis:
            outside = operators - self.basis.from_warsaw.keys()
            unrun = outside & self._kept_unrun
            yield from _listed("Not in the running's basis, and so not run", unrun)
            yield from _listed("Not in the running's basis, and so in no table", self.idle)
            yield from _listed("Operators that only running turns on", operators - listed - outside)
            zero = outside - unrun
        else:
            yield from _listed("Fixed or derived, but in no table", set(self.idle) - set(self.parameters.free))
            zero = operators - listed
        yield from _listed("Operators in the tables that are taken as zero", zero)


def as_modelled(table: Dataset, config: Config, parameters: Parameters, rotation: Rotation | None) -> Dataset:
    """Rotated, and truncated as its entry says or else as the model does. A linear fit expands formulas by default."""
    if rotation and table.expressions:
        raise InputError(f"dataset {table.name!r} has the key {table.expressions[0]!r}, which cannot be rotated.")
    if rotation:
        table = replace(table, prediction=rotation(table.prediction))
    if not config.model.running:
        table = with_stated_scales(table, parameters)
    quadratic, expand = config.model.quadratic, config.model.expand
    if entry := next((entry for entry in config.data.datasets if entry.name == table.name), None):
        quadratic = quadratic if entry.quadratic is None else entry.quadratic
        expand = expand if entry.expand is None else entry.expand
    elif not config.extra[table.name].theory:
        return table  # it measures the operators themselves
    orders = known_orders(table, config.coefficients)
    with located(f"dataset {table.name!r}"):
        return truncated(table, parameters, quadratic, not quadratic if expand is None else expand, orders)


def _operators(datasets: Sequence[Dataset]) -> set[str]:
    return {name for dataset in datasets for name in dataset.prediction.names}


def _listed(heading: str, names: Iterable[str]) -> list[str]:
    return [f"{heading}: {', '.join(sorted(names))}"] if names else []
