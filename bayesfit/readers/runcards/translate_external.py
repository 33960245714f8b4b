"""A runcard's external likelihoods: the database's become datasets and quadratic forms, and others stay Python."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bayesfit.config.validation import validate
from bayesfit.errors import InputError, located
from bayesfit.files import Files
from bayesfit.readers.runcards.card import Card, CardCounts, CardExternal
from bayesfit.readers.runcards.known_classes import KNOWN, SHA256, KnownCounts, KnownForm
from bayesfit.readers.runcards.obstacles import Obstacles
from bayesfit.readers.runcards.places import Places

_HARMLESS = {"rg_matrix", "save_rge_path"}  # where SMEFiT keeps its running
_MISSING = "External likelihoods whose files are missing (--external gives their folder)"


@dataclass
class Externals:
    """The entries for `data.datasets` and for `[extra]`."""

    card: Card
    obstacles: Obstacles
    datasets: list[dict[str, Any]] = field(default_factory=list)
    extra: dict[str, dict[str, Any]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, card: Card, places: Places, obstacles: Obstacles) -> "Externals":
        externals = cls(card, obstacles)
        for name, term in (card.external_chi2 or {}).items():
            if obstacles.keeps("external_chi2") and obstacles.keeps(name):
                with located(f"external_chi2.{name}"):
                    externals._add(name, term, places.external_file(term.path), places.rotation is not None)
        return externals

    def _add(self, name: str, term: CardExternal, file: Path, rotated: bool) -> None:
        known = KNOWN.get(name)
        if known and file.is_file() and Files().digest(file) != SHA256[known.source]:
            self.remarks.append(
                f"{file} is not the file that bayesfit knows, so {name} is not translated. It stays Python, which is "
                "slow and needs whatever the file imports."
            )
            known = None
        if known is None or (file.name != known.source and not file.is_file()):
            self._add_python(name, term, file)
        elif rotated and self.obstacles.keeps("rot_to_fit_basis"):
            self.obstacles.add("External likelihoods that SMEFiT does not rotate, as a config would", [name])
        elif isinstance(known, KnownCounts):
            self._add_counts(name, validate(CardCounts, term.others), known, file.parent)
        else:
            self._add_form(name, term, known, file.parent)

    def _add_python(self, name: str, term: CardExternal, file: Path) -> None:
        if not file.is_file():
            self.obstacles.add(_MISSING, [name])
            return
        if self.card.newest and not all(coefficient.free for coefficient in self.card.coefficients.values()):
            # A config gives a class all the coefficients, so it would take the wrong ones for the free.
            self.obstacles.add("External classes of the newest SMEFiT, which take only the free coefficients", [name])
            return
        if _has_null(term.others):
            raise InputError("has a null option, which a config cannot hold. Remove it.")
        self.extra[name] = {"file": file, "smefit_class": name}
        if term.others:
            self.extra[name]["options"] = term.others

    def _add_counts(self, name: str, options: CardCounts, known: KnownCounts, folder: Path) -> None:
        self._refuse_options(options.others)
        measured = known.measured and not options.use_projection_L0
        measurement = folder / ("commondata" if measured else "commondata_projections_L0") / f"{name}.yaml"
        theory = folder / "theory" / f"{name}.json"
        if self.card.use_multiplicative_prescription:
            self.obstacles.add("External likelihoods that SMEFiT does not rescale, as a config would", [name])
        elif self._has(name, [measurement, theory]):
            files = {"name": name, "measurement": measurement, "theory": theory}
            likelihood = {"likelihood": "poisson", "errors": [], "theory_covariance": False}
            self.datasets.append(files | likelihood | {"order": options.order, "quadratic": options.use_quad})

    def _add_form(self, name: str, term: CardExternal, known: KnownForm, folder: Path) -> None:
        self._refuse_options(term.others)
        files = [folder / file for file in known.files]
        if not self._has(name, files):
            return
        rge = self.card.rge
        # SMEFiT varies no fixed scale, whereas `scale_factor` multiplies every one.
        varied = rge.scale_factor if rge and self.obstacles.keeps("rge") else 1.0
        self.extra[name] = {"operators": list(known.operators), "precision": files, "scale": known.scale / varied}
        if term.group:
            self.extra[name]["group"] = term.group
        if known.factor != 1:
            self.extra[name]["factor"] = known.factor

    def _has(self, name: str, files: list[Path]) -> bool:
        missing = [file for file in files if not file.is_file()]
        if missing:
            self.obstacles.add(f"There is no {missing[0]} (--external gives the folder of such data)", [name])
        return not missing

    def _refuse_options(self, options: dict[str, Any]) -> None:
        unknown = [key for key in options if key not in _HARMLESS]
        self.obstacles.add("Options of external likelihoods that bayesfit does not know", unknown)


def _has_null(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_has_null, value.values()))
    if isinstance(value, list):
        return any(map(_has_null, value))
    return value is None
