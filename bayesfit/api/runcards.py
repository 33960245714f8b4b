"""Turn SMEFiT runcards into config files."""

import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from bayesfit.building.data_entries import Cache
from bayesfit.building.inputs import Inputs
from bayesfit.config.readable_toml import readable_toml
from bayesfit.config.schema import Config
from bayesfit.config.validation import validate
from bayesfit.errors import InputError, located, suggest
from bayesfit.files import Files, atomic, by_stem
from bayesfit.readers.runcards.card import HARMLESS, Card
from bayesfit.readers.runcards.groups import Groups, database_groups
from bayesfit.readers.runcards.obstacles import Obstacles, matches
from bayesfit.readers.runcards.places import Given, Places
from bayesfit.readers.runcards.translate import Translation


def import_runcard(runcard: str | Path, output: str | Path, **options: Any) -> list[str]:
    """Write the config, and return remarks on it. Whatever cannot be carried over is an error, unless left out.

    The options are those of `bayesfit import`, as in `Importer`.
    """
    return Importer(**options).write(Path(runcard), Path(output))


@dataclass
class Imported:
    """The remarks on each config that was written, and the reason for each one that was not."""

    remarks: dict[Path, list[str]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)


def import_runcards(
    runcards: Iterable[str | Path],
    folder: str | Path,
    *,
    progress: Callable[[str, float], None] | None = None,
    **options: Any,
) -> Imported:
    """Write `folder/<stem>.toml` for each card, or each card in a folder. One bad card does not stop the others."""
    cards, importer, imported = by_stem(runcards, ".yaml"), Importer(**options), Imported()
    for done, (stem, card) in enumerate(cards.items(), 1):
        output = Path(folder, f"{stem}.toml")
        try:
            imported.remarks[output] = importer.write(card, output, alone=len(cards) == 1)
        except InputError as error:
            imported.failures.append(str(error))
        if progress:
            progress("cards", done / len(cards))
    if not imported.failures:
        for pattern in importer.unused_patterns(importer.left_out):
            imported.failures.append(f"--leave-out {pattern!r} matches nothing in any card. Correct it.")
    return imported


class Importer:
    """Imports cards with the same options, and reads each file of their data once.

    `database` is a copy of SMEFiT's database to take a card's folders from; the other paths replace one each.
    `groups` is a SMEFiT report card. `leave_out` has names or patterns of datasets, coefficients, external
    likelihoods and keys.
    """

    def __init__(
        self,
        *,
        database: Given = None,
        measurements: Given = None,
        theory: Given = None,
        rotation: Given = None,
        external: Given = None,
        groups: Given = None,
        method: str | None = None,
        leave_out: Iterable[str] = (),
        overwrite: bool = False,
    ) -> None:
        self.paths = database, measurements, theory, rotation, external
        self.method, self.overwrite = method, overwrite
        self.leave_out = (leave_out,) if isinstance(leave_out, str) else tuple(leave_out)
        self.left_out: set[str] = set()
        self.report_groups = Groups.of_report(Path(groups)) if groups else Groups()
        self._read: Cache = {}
        self._database_groups = cache(database_groups)
        self._theory_keys = cache(lambda path: list(Files().json(path)))

    def write(self, runcard: Path, output: Path, alone: bool = True) -> list[str]:
        """Unless the card is `alone`, a pattern of `leave_out` may be meant for another."""
        # Every file that a card is read with is YAML or JSON, so none of them is ever replaced.
        if output.is_dir() or (output.exists() and (not self.overwrite or output.suffix != ".toml")):
            raise InputError(f"{output} exists. Choose another output, or replace an old config with --overwrite.")
        content = Files().yaml(runcard)
        with located(runcard):
            tables, remarks = self._translate(content, alone)
        heading = f"From the SMEFiT runcard {runcard.name}."
        text = readable_toml(tables, output.parent, [heading, *remarks])
        try:
            output.parent.mkdir(parents=True, exist_ok=True)
            with atomic(output) as temporary:
                temporary.write_text(text, encoding="utf-8")
        except OSError as error:
            raise InputError(f"{output} cannot be written: {error.strerror}. Choose another output.") from None
        return remarks

    def unused_patterns(self, left_out: Iterable[str]) -> list[str]:
        return [pattern for pattern in self.leave_out if not any(matches(name, pattern) for name in left_out)]

    def _translate(self, content: dict[str, Any], alone: bool) -> tuple[dict[str, Any], list[str]]:
        if content.keys() & {"projections_path", "result_IDs", "pseudodata_settings", "fits"}:
            raise InputError("is no fit runcard. `bayesfit project` and `bayesfit report` do the work of such cards.")
        card = validate(Card, content)
        places, obstacles = Places.of(card, *self.paths), Obstacles(self.leave_out)
        groups = self.report_groups.completed(card, self._database_groups(places.measurements.parent))
        translation = Translation(card, places, groups, obstacles, self._theory_keys)
        tables = translation.tables(self.method)
        if tables["data"]["datasets"] and "rot_to_fit_basis" not in obstacles.names:
            inputs = self._inputs(tables)
            obstacles.add("Free coefficients that no table, basis or constraint defines", inputs.undefined)
            translation.remarks += _idle(inputs)
            if card.uv_couplings:
                for name in _couplings(inputs):
                    tables["coefficients"][name]["dimension"] = 4
        self.left_out.update(obstacles.left_out)
        if alone and (unused := self.unused_patterns(obstacles.left_out)):
            parts = [*(dataset.name for dataset in card.datasets), *card.coefficients, *(card.external_chi2 or ())]
            raise InputError(f"--leave-out {unused[0]!r} matches nothing to leave out. {suggest(unused[0], parts)}")
        obstacles.refuse()
        if not tables["data"]["datasets"]:
            raise InputError("no dataset is left. Leave out fewer.")
        return tables, [*_omissions(card, obstacles), *translation.remarks]

    def _inputs(self, tables: dict[str, Any]) -> Inputs:
        """Read the data as a fit would."""
        config = validate(Config, tomllib.loads(readable_toml(tables, Path(), [])))
        return Inputs.of(config, Files(), self._read)


def _idle(inputs: Inputs) -> list[str]:
    undefined = inputs.undefined
    idle = [name for name in inputs.idle if name not in undefined]
    where = "the running's basis does not define them" if inputs.basis else "they are in no table"
    return [f"These coefficients have no effect on the data, as {where}: {', '.join(idle)}."] if idle else []


def _couplings(inputs: Inputs) -> list[str]:
    """A UV model's free parameters that are no operators, and so have no reach in TeV."""
    operators = {name for table in inputs.tables for name in table.prediction.names}
    if inputs.basis:
        operators |= inputs.basis.to_warsaw.keys()
    return [name for name in inputs.parameters.free if name not in operators]


def _omissions(card: Card, obstacles: Obstacles) -> Iterable[str]:
    if obstacles.left_out:
        yield f"Left out on purpose: {', '.join(obstacles.left_out)}."
    if ignored := [key for key in card.others if key in HARMLESS]:
        yield f"Not needed, as they do not enter the likelihood: {', '.join(ignored)}."
