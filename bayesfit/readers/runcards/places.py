"""Where a runcard's files are on this machine."""

from dataclasses import dataclass
from pathlib import Path

from bayesfit.errors import InputError
from bayesfit.readers.runcards.card import Card

Given = str | Path | None


@dataclass(frozen=True)
class Places:
    """`external` is a folder that replaces SMEFiT's `external_chi2`."""

    measurements: Path
    theory: Path
    rotation: Path | None
    external: Path | None

    @classmethod
    def of(
        cls, card: Card, database: Given, measurements: Given, theory: Given, rotation: Given, external: Given
    ) -> "Places":
        """As in SMEFiT, the card's paths are relative to the working directory."""
        data = tables = _folder(measurements, card.data_path, database, "--measurements")
        if theory or card.theory_path:
            tables = _folder(theory, card.theory_path or "", database, "--theory")
        if database and not external:
            external = Path(database, "external_chi2")
        return cls(data, tables, _path(rotation or card.rot_to_fit_basis), _path(external))

    def external_file(self, written: str) -> Path:
        if self.external is None:
            return Path(written).expanduser()
        _, found, below = written.rpartition("external_chi2/")
        return self.external / (below if found else Path(written).name)


def _path(given: Given) -> Path | None:
    return Path(given).expanduser() if given else None


def _folder(given: Given, written: str, database: Given, option: str) -> Path:
    if database and not given:
        path = _in_database(Path(database).expanduser(), Path(written))
    else:
        path = Path(given or written).expanduser()
    if not path.is_dir():
        raise InputError(f"there is no folder {path}. Give yours with {option}, or the database's with --database.")
    return path


def _in_database(database: Path, written: Path) -> Path:
    """The longest end of someone else's path that this copy of the database has."""
    parts = [part for part in written.parts if part not in (written.anchor, "..")]
    ends = (database.joinpath(*parts[first:]) for first in range(len(parts)))
    return next((end for end in ends if end.is_dir()), database / written.name)
