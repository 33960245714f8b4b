"""Run many configs into one folder, and sum them up."""

import gc
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bayesfit.api import fitting
from bayesfit.api.posterior import Posterior
from bayesfit.arrays import Arrays
from bayesfit.building.data_entries import Cache
from bayesfit.building.inputs import Inputs
from bayesfit.config.load import Overrides
from bayesfit.errors import InputError, located, suggest
from bayesfit.execution.executor import Executor, Report, silent, usable_cores
from bayesfit.execution.mpi import on_first_rank
from bayesfit.execution.output import digest
from bayesfit.files import Files, atomic
from bayesfit.model.problem import Problem
from bayesfit.studies.current import what_changed
from bayesfit.studies.finished_fits import Records
from bayesfit.studies.masses.scan import mass_grid, scan, scanned_mass
from bayesfit.studies.summary_file import COLUMNS, LEVEL, SUMMARY, Row, refuse_foreign_summary, rows_of
from bayesfit.studies.variations import Fit, fits_of
from bayesfit.tables.studies import summary_table
from bayesfit.tables.table import Table

_log = logging.getLogger("bayesfit")
_SEED = 0  # unless the config or the caller gives one: a study is the same each time


@dataclass(repr=False)
class Study(Mapping[str, Posterior]):
    """The finished fits by name, each loaded when it is asked for. `failures` has the cause for each of the others.

    `summary` is the table in summary.csv, and `made` names the fits that this call made.
    """

    folder: Path
    names: list[str]
    summary: Table
    made: list[str]
    untrusted: list[str]
    failures: dict[str, str]

    def __getitem__(self, name: str) -> Posterior:
        if name not in self.names:
            raise KeyError(self.failures.get(name) or f"there is no fit {name!r}. {suggest(name, self.names)}")
        return fitting.load(self.folder / f"{name}.h5")

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        lines = [f"Fits in {self.folder}: {len(self)} finished, of which {len(self.made)} now."]
        if self.untrusted:
            lines.append(f"Do not trust these, whose verdict failed: {', '.join(self.untrusted)}.")
        return "\n".join(lines)


def study(
    configs: Iterable[str | Path] | str | Path,
    folder: str | Path,
    *,
    seed: int | None = None,
    overrides: Overrides = (),
    overwrite: bool = False,
    jobs: int | None = None,
    part: tuple[int, int] | None = None,
    progress: Callable[[str, float], None] = silent,
    comm: Any = None,
) -> Study:
    """Fit each config, or each combination under its `[vary]`, into `folder/<name>.h5`, unless it is there already.

    A result of other inputs, or of another bayesfit, is replaced only with `overwrite`. A bad config stops no other.
    `part = (k, n)` takes every nth fit from the kth on, and writes no summary. `comm` is an MPI communicator.
    """
    every = fits_of([configs] if isinstance(configs, str | Path) else configs)
    fits = every[part[0] :: part[1]] if part else every
    if seed is not None and seed < 0:
        raise InputError(f"the seed is {seed}, but must not be negative.")
    refuse_foreign_summary(Path(folder))
    worker = _Worker(Path(folder), every, seed, overrides, overwrite)
    # One rank decides, as the others' results would soon change the answer.
    left = on_first_rank(comm, lambda: [index for index, fit in enumerate(fits) if worker.rows(fit) is None])
    cores = jobs or (1 if comm else usable_cores())
    across, within = (cores, 1) if len(left) >= cores else (1, cores)

    def task(index: int, _: Report) -> Arrays:
        return worker.attempt(fits[index], within)

    outcomes = Executor(across, progress, None, comm).map("fits", task, left) if left else []
    by_name = {fits[index].name: outcome for index, outcome in zip(left, outcomes, strict=True)}
    return on_first_rank(comm, lambda: worker.sum_up(fits, by_name, write=part is None))


@dataclass
class _Worker:
    """Makes one fit after another, and reads each file of their data once."""

    folder: Path
    every_fit: list[Fit]  # of all the parts
    seed: int | None
    overrides: Overrides
    overwrite: bool
    read: Cache = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.overrides, Mapping | str):
            self.overrides = list(self.overrides)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{self.folder} cannot be a study's folder: {error.strerror}. Choose another.") from None
        self.records = Records(self.folder)

    def rows(self, fit: Fit) -> list[Row] | None:
        """The fit's rows of the summary, if it is known to be finished and up to date."""
        return self.records.rows(self._output(fit), self._request(fit))

    def attempt(self, fit: Fit, jobs: int) -> Arrays:
        try:
            return {"made": np.array(self._finish(fit, jobs))}
        except InputError as error:
            return {"failure": np.array(str(error))}
        except Exception as error:  # a fault that one config meets must not cost the others
            _log.exception("The fit %s failed.", fit.name)
            return {"failure": np.array(f"{type(error).__name__}: {error}")}
        finally:
            gc.collect()  # a problem refers to itself, and the collector counts objects, not their megabytes

    def sum_up(self, fits: list[Fit], outcomes: dict[str, Arrays], write: bool) -> Study:
        failures = {name: str(outcome["failure"]) for name, outcome in outcomes.items() if "failure" in outcome}
        self.records = Records(self.folder)  # the inputs are looked at afresh
        finished: list[tuple[Fit, list[Row]]] = []
        for fit in fits:
            if fit.name in failures:
                continue
            if (rows := self.rows(fit)) is None:
                failures[fit.name] = "its inputs or its result changed while the study ran. Run the study again."
            else:
                finished.append((fit, rows))
        summary = summary_table(finished, list(dict.fromkeys(axis for fit in fits for axis in fit.options)))
        if write:
            refuse_foreign_summary(self.folder)  # one may have come while the fits ran
            _write_if_changed(self.folder / SUMMARY, summary.csv())
        names = [fit.name for fit, _ in finished]
        untrusted = [fit.name for fit, rows in finished if not all(row["trusted"] for row in rows)]
        made = [name for name, outcome in outcomes.items() if outcome.get("made")]
        return Study(self.folder, names, summary, made, untrusted, failures)

    def _finish(self, fit: Fit, jobs: int) -> bool:
        """Returns whether it had to be made."""
        files, output = Files(), self._output(fit)
        config = fit.config(self.overrides, files)
        seed = config.fit.seed if self.seed is None else self.seed
        with located(fit.path):
            inputs = Inputs.of(config, files, self.read)
            inputs.check()
        result = self._current(fit, inputs, seed) if output.exists() else None
        made = result is None
        if result is None:
            with located(fit.path):
                result = self._make(inputs, output, seed or _SEED, jobs)
        self.records.write(output, self._request(fit), files.hashes, rows_of(result))
        return made

    def _make(self, inputs: Inputs, output: Path, seed: int, jobs: int) -> Posterior:
        if mass := scanned_mass(inputs):
            found = scan(inputs, mass, mass_grid(inputs, mass), LEVEL, seed, Executor(jobs), output, self.overwrite)
            return Posterior.of(found.result)
        return fitting.run(_problem(inputs), output, jobs=jobs, overwrite=self.overwrite, seed=seed)

    def _current(self, fit: Fit, inputs: Inputs, seed: int | None) -> Posterior | None:
        """The stored result if it is current, or `None` if it is to be replaced. Anything else is refused."""
        output = self._output(fit)
        ours = self.records.knows(output)
        try:
            stored = fitting.load(output)
        except InputError as error:
            if not ours:
                raise InputError(f"{error} This study did not make it, and never replaces it: move it away.") from None
            if not self.overwrite:
                raise InputError(f"{error} To make it again, add --overwrite.") from None
            return None
        with located(fit.path):
            change = what_changed(stored, _problem(inputs), seed, scan=bool(scanned_mass(inputs)))
        if not change:
            return stored
        if not ours and output.resolve() in self._earlier_fits:
            raise InputError(f"{output} is an input of this study, and would be lost. Choose another folder.")
        if not self.overwrite:
            raise InputError(f"{output} {change}. Add --overwrite.")
        return None

    @cached_property
    def _earlier_fits(self) -> set[Path]:
        """The results that any of the configs takes as data."""
        found = set()
        for fit in self.every_fit:
            with suppress(InputError):  # that fit will fail with the message
                entries = fit.config(self.overrides, Files()).data.datasets
                found |= {entry.result.resolve() for entry in entries if entry.result}
        return found

    def _output(self, fit: Fit) -> Path:
        return self.folder / f"{fit.name}.h5"

    def _request(self, fit: Fit) -> str:
        folder = Path.cwd() if self.overrides else None  # their paths start there
        return digest(fit.path.absolute(), fit.options, self.overrides, folder, self.seed, COLUMNS)


def _problem(inputs: Inputs) -> Problem:
    """A mass scan has one for each mass, and that of the heaviest stands for them."""
    if mass := scanned_mass(inputs):
        values = inputs.parameters.fixed | {mass: float(mass_grid(inputs, mass)[-1])}
        return inputs.problem(inputs.parameters, inputs.start(values))
    return inputs.problem(inputs.parameters)


def _write_if_changed(path: Path, text: str) -> None:
    if not path.is_file() or path.read_bytes() != text.encode():
        with atomic(path) as temporary:
            temporary.write_bytes(text.encode())
