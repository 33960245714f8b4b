"""From a runcard to the tables of a config, with what cannot be carried over set aside by name."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from bayesfit.config.fields import listed
from bayesfit.errors import InputError
from bayesfit.files import Files
from bayesfit.readers.card import Card, CardDataset, CardRunning


@dataclass(frozen=True)
class Places:
    """Where the card's files are. `external` is a folder that replaces SMEFiT's `external_chi2`."""

    measurements: Path
    theory: Path
    rotation: Path | None
    external: Path | None

    def external_file(self, path: str) -> Path:
        _, found, below = path.rpartition("external_chi2/")
        return self.external / (below if found else Path(path).name) if self.external else Path(path).expanduser()


@dataclass
class Translation:
    """`obstacles` lists, under each reason, the names that must be left out for the import to go on."""

    card: Card
    places: Places
    leave_out: tuple[str, ...]
    left_out: dict[str, None] = field(default_factory=dict)
    obstacles: dict[str, list[str]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    def keeps(self, name: str) -> bool:
        if any(name == pattern or fnmatchcase(name, pattern) for pattern in self.leave_out):
            self.left_out[name] = None
        return name not in self.left_out

    def obstruct(self, reason: str, names: Iterable[str]) -> None:
        if names := list(dict.fromkeys(filter(self.keeps, names))):
            self.obstacles[reason] = names

    def tables(self, method: str | None) -> dict[str, dict[str, Any]]:
        self.obstruct("Keys that SMEFiT 4.0.0 does not have", self.card.unknown_keys())
        tables = {"data": self._data(), "model": self._model(), "coefficients": self._coefficients()}
        return tables | {"extra": self._extra(), "fit": {"method": method or self._method()}}

    def _data(self) -> dict[str, Any]:
        card, places = self.card, self.places
        chosen = [dataset for dataset in card.datasets if self.keeps(dataset.name)]
        there = [
            dataset
            for dataset in chosen
            if (places.measurements / f"{dataset.name}.yaml").is_file()
            and (places.theory / f"{dataset.name}.json").is_file()
        ]
        missing = (dataset.name for dataset in chosen if dataset not in there)
        self.obstruct(f"Datasets missing from {places.measurements} or {places.theory}", missing)
        order = _commonest((dataset.order or card.default_order for dataset in there), card.default_order)
        choices = [self._theory_covariance(dataset) for dataset in there]
        covariance, groups = _commonest(choices, card.use_theory_covmat), _groups(places.measurements.parent)
        entries: list[Any] = []
        for dataset, choice in zip(there, choices, strict=True):
            own = {"order": dataset.order or card.default_order, "theory_covariance": choice}
            entry = _changed(own, {"order": order, "theory_covariance": covariance})
            entry |= {"group": groups[dataset.name]} if dataset.name in groups else {}
            entries.append({"name": dataset.name} | entry if entry else dataset.name)
        data = {"measurements": places.measurements, "theory": places.theory, "order": order, "t0": card.use_t0}
        cutoff = {"cutoff": card.cutoff_scale} if card.cutoff_scale is not None and self.keeps("cutoff_scale") else {}
        return data | {"theory_covariance": covariance} | cutoff | {"datasets": entries}

    def _theory_covariance(self, dataset: CardDataset) -> bool | str:
        if not self.card.use_theory_covmat or dataset.theory_cov == "current":
            return self.card.use_theory_covmat
        keys = Files().json(self.places.theory / f"{dataset.name}.json").keys()
        # A file with only one covariance gives it to SMEFiT, whichever is asked for.
        only_one = [key for key in keys if key.startswith("theory_cov")] == ["theory_cov"]
        return only_one or dataset.theory_cov

    def _model(self) -> dict[str, Any]:
        card, rotation = self.card, self.places.rotation
        model: dict[str, Any] = {"quadratic": card.use_quad}
        model |= {"multiplicative": True} if card.use_multiplicative_prescription else {}
        if rotation and self.keeps("rot_to_fit_basis"):
            if rotation.is_file():
                model["rotation"] = rotation
            else:
                self.obstruct(f"The rotation {rotation} is missing (--rotation gives its path)", ["rot_to_fit_basis"])
        masses = [name for name, coefficient in card.coefficients.items() if coefficient.is_mass and self.keeps(name)]
        if len(masses) > 1:
            raise InputError(f"is_mass marks {' and '.join(masses)}, but a scan has one mass. Mark one.")
        if masses:
            model["mass"] = masses[0]
            self.remarks.append("This is a mass scan: run it with `bayesfit mass-scan`.")
        if card.rge and self.keeps("rge"):
            model["running"] = self._running(card.rge, model.get("mass"))
        return model

    def _running(self, rge: CardRunning, mass: str | None) -> dict[str, Any]:
        if "adm_QCD" not in rge.model_fields_set:
            self.remarks.append(
                "The card has no adm_QCD, so SMEFiT 4.0.0 runs it with no electroweak couplings, and so does this "
                "config. For the full running, remove `electroweak = false`."
            )
        running = {"from_scale": f"1000 * {mass}" if mass else rge.init_scale, "to_scale": rge.obs_scale}
        options = {
            "electroweak": not rge.adm_QCD,
            "leading_log": rge.smeft_accuracy == "leadinglog",
            "scale_factor": rge.scale_variation if rge.obs_scale == "dynamic" else 1.0,
        }
        usual = {"electroweak": True, "leading_log": False, "scale_factor": 1.0}
        return running | {"yukawa": rge.yukawa, "outside_basis": "drop"} | _changed(options, usual)

    def _coefficients(self) -> dict[str, Any]:
        kept = {name: coefficient for name, coefficient in self.card.coefficients.items() if self.keeps(name)}
        absent = sorted(set().union(*(coefficient.uses for coefficient in kept.values())) - kept.keys())
        self.obstruct("Names that constraints use, and the card does not define", absent)
        for name, coefficient in kept.items():
            for product in coefficient.constrain or ():
                for divisor in (other for other in absent if other in product and product[other][1] <= 0):
                    raise InputError(f"coefficients.{name} divides by {divisor!r}, so that cannot be zero. Define it.")
        return {name: coefficient.definition(zero=absent) for name, coefficient in kept.items()}

    def _extra(self) -> dict[str, Any]:
        extra, missing = {}, []
        for name, term in (self.card.external_chi2 or {}).items():
            if not (self.keeps("external_chi2") and self.keeps(name)):
                continue
            if not (file := self.places.external_file(term.path)).is_file():
                missing.append(name)
            elif _has_null(term.others):
                raise InputError(f"external_chi2.{name} has a null option, which a config cannot hold. Remove it.")
            else:
                extra[name] = {"file": file, "smefit_class": name} | ({"options": term.others} if term.others else {})
        self.obstruct("External likelihoods whose files are missing (--external gives their folder)", missing)
        return extra

    def _method(self) -> str:
        if self.card.single_parameter_fits:
            return "individual"
        if self.card.pairwise_fits:
            return "pairwise"
        if not self.card.use_quad:
            self.remarks.append('The method is nested, as in `smefit NS`. For `smefit A`, set method = "linear".')
        return "nested"


def _commonest(values: Iterable[Any], default: Any) -> Any:
    return next((value for value, _ in Counter(values).most_common(1)), default)


def _changed(values: dict[str, Any], usual: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value != usual[key]}


def _has_null(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_null, value.values() if isinstance(value, dict) else value))
    return value is None


def _groups(database: Path) -> dict[str, str]:
    """Each dataset's group, if the database has a summary."""
    path = database / "data_summary.yaml"
    summary = Files().yaml(path) if path.is_file() else {}
    members = ((str(group), member) for group, members in summary.items() for member in listed(members))
    return {member["name"]: group for group, member in members if isinstance(member, dict) and "name" in member}
