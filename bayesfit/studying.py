"""Run many configs into one folder, and sum them up."""

import gc
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bayesfit import api
from bayesfit.arrays import Arrays
from bayesfit.building.datasets import Cache
from bayesfit.building.problem import Inputs
from bayesfit.config.load import Overrides, config_text
from bayesfit.errors import InputError, located, suggest
from bayesfit.execution.executor import Executor, Report, silent, usable_cores
from bayesfit.execution.mpi import on_first_rank
from bayesfit.execution.output import digest
from bayesfit.files import Files, atomic
from bayesfit.posterior import Posterior
from bayesfit.result.verdict import UNCONSTRAINED
from bayesfit.studies.mass_scan import mass_grid, scan, scanned_mass
from bayesfit.studies.records import Records, Row, identity
from bayesfit.studies.variations import Fit, fits_of
from bayesfit.tables.table import Table

_log = logging.getLogger("bayesfit")
_COLUMNS = ("fit", "name", "low", "high", "marks", "trusted", "method", "caveats")
_LEVEL = 0.95
_ANY_START = 1000.0  # GeV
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
        return api.load(self.folder / f"{name}.h5")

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

    A result whose inputs have changed is replaced only with `overwrite`. One bad config does not stop the others.
    `part = (k, n)` takes every nth fit from the kth on, and writes no summary. `comm` is an MPI communicator.
    """
    fits = fits_of([configs] if isinstance(configs, str | Path) else configs)
    fits = fits[part[0] :: part[1]] if part else fits
    if seed is not None and seed < 0:
        raise InputError(f"the seed is {seed}, but must not be negative.")
    worker = _Worker(Path(folder), seed, overrides, overwrite)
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
        axes = list(dict.fromkeys(axis for fit in fits for axis in fit.options))
        self.records = Records(self.folder)  # the inputs are looked at afresh
        names, lines, untrusted = [], [], []
        for fit in fits:
            if fit.name in failures:
                continue
            if (rows := self.rows(fit)) is None:
                failures[fit.name] = "its inputs or its result changed while the study ran. Run the study again."
                continue
            names.append(fit.name)
            if not all(row["trusted"] for row in rows):
                untrusted.append(fit.name)
            options = [fit.options.get(axis) for axis in axes]
            lines += [[fit.name, *(row.get(column) for column in _COLUMNS[1:]), *options] for row in rows]
        columns = [*_COLUMNS, *(f"vary.{axis}" for axis in axes)]
        summary = Table.of("95% bounds of every fit", columns, lines, about=None)  # each row has its verdict
        if write:
            _write_if_changed(self.folder / "summary.csv", summary.render("csv"))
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
        result = self._finished(output, inputs, seed)
        made = result is None
        if result is None:
            with located(fit.path):
                result = self._make(inputs, output, seed or _SEED, jobs)
        self.records.write(output, self._request(fit), files.hashes, _rows(result))
        return made

    def _make(self, inputs: Inputs, output: Path, seed: int, jobs: int) -> Posterior:
        if mass := scanned_mass(inputs):
            found = scan(inputs, mass, mass_grid(inputs, mass), _LEVEL, seed, Executor(jobs), output, self.overwrite)
            return Posterior.of(found.result)
        return api.run(inputs.problem(inputs.parameters), output, jobs=jobs, overwrite=self.overwrite, seed=seed)

    def _finished(self, output: Path, inputs: Inputs, seed: int | None) -> Posterior | None:
        """The stored result, if it is that of these inputs."""
        if not output.exists():
            return None
        try:
            stored = api.load(output)
        except InputError:
            if self.overwrite:
                return None
            raise
        if any(term.file for term in inputs.config.extra.values()):
            inputs.problem(inputs.parameters, _ANY_START)  # only running a Python term shows which files it needs
        old = identity(stored.problem.source.config, stored.problem.source.hashes)
        if old == identity(config_text(inputs.config), inputs.files.hashes) and seed in (None, stored.seed):
            return stored
        if not self.overwrite:
            raise InputError(f"{output} was made from another config, other files or another seed. Add --overwrite.")
        return None

    def _output(self, fit: Fit) -> Path:
        return self.folder / f"{fit.name}.h5"

    def _request(self, fit: Fit) -> str:
        folder = Path.cwd() if self.overrides else None  # their paths start there
        return digest(fit.path.absolute(), fit.options, self.overrides, folder, self.seed)


def _rows(result: Posterior) -> list[Row]:
    rows = []
    caveats = " ".join(caveat for caveat in result.caveats if caveat != result.verdict.headline)
    for name, interval in result.bounds(_LEVEL).items():
        marks = result.verdict.marks.get(name, [])
        low, high = (float(end) if math.isfinite(end) and UNCONSTRAINED not in marks else None for end in interval)
        own = {"name": name, "low": low, "high": high, "marks": "; ".join(marks)}
        rows.append(own | {"trusted": result.verdict.trusted, "method": result.method, "caveats": caveats})
    return rows


def _write_if_changed(path: Path, text: str) -> None:
    if not path.is_file() or path.read_bytes() != text.encode():
        with atomic(path) as temporary:
            temporary.write_bytes(text.encode())
