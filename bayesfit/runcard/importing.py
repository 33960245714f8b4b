"""Turn a SMEFiT runcard into a config file."""

import os
import shlex
import tomllib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from bayesfit.building.problem import Inputs
from bayesfit.config.schema import Config
from bayesfit.config.validation import validate
from bayesfit.errors import InputError, located, suggest
from bayesfit.files import Files, atomic
from bayesfit.readers.card import HARMLESS, Card
from bayesfit.runcard.translate import Places, Translation
from bayesfit.runcard.writing import readable_toml

Given = str | Path | None


def import_runcard(
    runcard: str | Path,
    output: str | Path,
    *,
    database: Given = None,
    measurements: Given = None,
    theory: Given = None,
    rotation: Given = None,
    external: Given = None,
    method: str | None = None,
    leave_out: Iterable[str] = (),
    overwrite: bool = False,
) -> list[str]:
    """Write the config, and return remarks on it. Whatever cannot be carried over is an error, unless left out.

    `database` is a copy of SMEFiT's database to take the card's folders from; the other paths replace one each.
    `leave_out` has names or patterns of datasets, coefficients, external likelihoods and keys.
    """
    runcard, output = Path(runcard), Path(output)
    if output.is_dir() or (output.exists() and (not overwrite or output.resolve() == runcard.resolve())):
        raise InputError(f"{output} exists. Choose another output, or replace an old config with --overwrite.")
    content = Files().yaml(runcard)
    with located(runcard):
        if "projections_path" in content or "result_IDs" in content:
            raise InputError("is no fit runcard. `bayesfit project` and `bayesfit report` do the work of such cards.")
        card = validate(Card, content)
        places = _places(card, database, measurements, theory, rotation, external)
        translation = Translation(card, places, (leave_out,) if isinstance(leave_out, str) else tuple(leave_out))
        tables = translation.tables(method)
        _check(translation, tables)
    remarks = [*_omissions(translation), *translation.remarks]
    text = readable_toml(_with_paths(tables, output.parent), [f"From the SMEFiT runcard {runcard.name}.", *remarks])
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with atomic(output) as temporary:
            temporary.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{output} cannot be written: {error.strerror}. Choose another output.") from None
    return remarks


def _places(
    card: Card, database: Given, measurements: Given, theory: Given, rotation: Given, external: Given
) -> Places:
    """As in SMEFiT, the card's paths are relative to the working directory."""

    def folder(given: Given, written: str, option: str) -> Path:
        path = Path(given or (Path(database, Path(written).name) if database else written)).expanduser()
        if not path.is_dir():
            raise InputError(f"there is no folder {path}. Give yours with {option}, or the database's with --database.")
        return path

    data = folder(measurements, card.data_path, "--measurements")
    tables = folder(theory, card.theory_path or "", "--theory") if theory or card.theory_path else data
    rotation, external = rotation or card.rot_to_fit_basis, external or (database and Path(database, "external_chi2"))
    return Places(data, tables, Path(rotation).expanduser() if rotation else None, Path(external) if external else None)


def _check(translation: Translation, tables: dict[str, dict[str, Any]]) -> None:
    """Read the tables as a fit would, and name everything that is in the way at once."""
    card = translation.card
    if tables["data"]["datasets"] and ["rot_to_fit_basis"] not in translation.obstacles.values():
        inputs = Inputs.of(validate(Config, tomllib.loads(readable_toml(_with_paths(tables, Path()), []))), Files())
        translation.obstruct("Free coefficients that no table, basis or constraint defines", inputs.undefined)
        if idle := [name for name in inputs.idle if name not in inputs.undefined]:
            where = "the running's basis does not define them" if inputs.basis else "they are in no table"
            translation.remarks.append(f"These coefficients have no effect on the data, as {where}: {', '.join(idle)}.")
    for pattern in translation.leave_out:
        if not any(name == pattern or fnmatchcase(name, pattern) for name in translation.left_out):
            parts = [*(dataset.name for dataset in card.datasets), *card.coefficients, *(card.external_chi2 or ())]
            raise InputError(f"--leave-out {pattern!r} matches nothing to leave out. {suggest(pattern, parts)}")
    if translation.obstacles:
        lines = [f"  {reason}: {', '.join(names)}" for reason, names in translation.obstacles.items()]
        names = shlex.quote(",".join(name for names in translation.obstacles.values() for name in names))
        remedy = f"Supply them, or go on without them by adding: --leave-out {names}"
        raise InputError("\n".join(["some parts cannot be carried over.", *lines, remedy]))
    if not tables["data"]["datasets"]:
        raise InputError("no dataset is left. Leave out fewer.")


def _omissions(translation: Translation) -> Iterable[str]:
    if translation.left_out:
        yield f"Left out on purpose: {', '.join(translation.left_out)}."
    if ignored := [key for key in translation.card.others if key in HARMLESS]:
        yield f"Not needed, as they do not enter the likelihood: {', '.join(ignored)}."


def _with_paths(value: Any, folder: Path) -> Any:
    """Paths as text: relative to the config's `folder`, unless they were given in full."""
    if isinstance(value, dict):
        return {key: _with_paths(item, folder) for key, item in value.items()}
    if isinstance(value, Path):
        return str(value) if value.is_absolute() else os.path.relpath(value.resolve(), folder.resolve())
    return value
