"""From a runcard to the tables of a config, with what cannot be carried over set aside by name."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bayesfit.errors import InputError
from bayesfit.readers.card import Card, CardCoefficient, CardDataset, CardRunning
from bayesfit.runcard.external import Externals
from bayesfit.runcard.groups import Groups
from bayesfit.runcard.obstacles import Obstacles
from bayesfit.runcard.places import Places

_USUAL_RUNNING = {"electroweak": True, "leading_log": False, "scale_factor": 1.0}
_KAPPA_FRAMEWORK = {"k": 1.0, "Br": 0.0}  # how its names start, with their SM values


@dataclass
class Translation:
    """`theory_keys` gives the keys of a theory file."""

    card: Card
    places: Places
    groups: Groups
    obstacles: Obstacles
    theory_keys: Callable[[Path], list[str]]
    remarks: list[str] = field(default_factory=list)

    def tables(self, method: str | None) -> dict[str, dict[str, Any]]:
        self.obstacles.add("Keys that SMEFiT 4.0.0 does not have", self.card.unknown_keys())
        data, model, coefficients = self._data(), self._model(), self._coefficients()
        externals = Externals.of(self.card, self.places, self.obstacles)
        self.remarks += externals.remarks
        if externals.datasets and "cutoff" in data:  # SMEFiT does not cut its external likelihoods
            cutoff = data.pop("cutoff")
            data["datasets"] = [entry | {"cutoff": cutoff} for entry in data["datasets"]]
        entries = [
            _grouped(entry, entry["name"], self.groups.datasets) for entry in data["datasets"] + externals.datasets
        ]
        data["datasets"] = [entry["name"] if len(entry) == 1 else entry for entry in entries]
        fit = self._fit(method)
        return {"data": data, "model": model, "coefficients": coefficients, "extra": externals.extra, "fit": fit}

    def _data(self) -> dict[str, Any]:
        card = self.card
        datasets = [dataset for dataset in card.datasets if self.obstacles.keeps(dataset.name) and self._has(dataset)]
        orders = [dataset.order or card.default_order for dataset in datasets]
        covariances = [self._theory_covariance(dataset) for dataset in datasets]
        usual = {
            "order": _commonest(orders, card.default_order),
            "theory_covariance": _commonest(covariances, card.use_theory_covmat),
        }
        data = {"measurements": self.places.measurements, "theory": self.places.theory, "t0": card.use_t0} | usual
        if card.cutoff_scale is not None and self.obstacles.keeps("cutoff_scale"):
            data["cutoff"] = card.cutoff_scale
        data["datasets"] = [
            {"name": dataset.name} | _changed({"order": order, "theory_covariance": covariance}, usual)
            for dataset, order, covariance in zip(datasets, orders, covariances, strict=True)
        ]
        return data

    def _has(self, dataset: CardDataset) -> bool:
        for folder, suffix in ((self.places.measurements, "yaml"), (self.places.theory, "json")):
            if not (folder / f"{dataset.name}.{suffix}").is_file():
                self.obstacles.add(f"Datasets whose .{suffix} file is missing from {folder}", [dataset.name])
                return False
        return True

    def _theory_covariance(self, dataset: CardDataset) -> bool | str:
        if not self.card.use_theory_covmat or dataset.theory_cov == "current":
            return self.card.use_theory_covmat
        keys = self.theory_keys(self.places.theory / f"{dataset.name}.json")
        # A file with only one covariance gives it to SMEFiT, whichever is asked for.
        only_one = [key for key in keys if key.startswith("theory_cov")] == ["theory_cov"]
        return only_one or dataset.theory_cov

    def _model(self) -> dict[str, Any]:
        card, rotation, keeps = self.card, self.places.rotation, self.obstacles.keeps
        # In poly_mode every key of a table counts, whatever use_quad says.
        model: dict[str, Any] = {"quadratic": card.use_quad or card.poly_mode}
        if card.use_multiplicative_prescription:
            model["multiplicative"] = True
        if rotation and keeps("rot_to_fit_basis"):
            if rotation.is_file():
                model["rotation"] = rotation
            else:
                reason = f"The rotation {rotation} is missing (--rotation gives its path)"
                self.obstacles.add(reason, ["rot_to_fit_basis"])
        masses = [name for name, coefficient in card.coefficients.items() if coefficient.is_mass and keeps(name)]
        if len(masses) > 1:
            raise InputError(f"is_mass marks {' and '.join(masses)}, but a scan has one mass. Mark one.")
        if masses:
            model["mass"] = masses[0]
            self.remarks.append("This is a mass scan: run it with `bayesfit mass-scan` or `bayesfit study`.")
        if card.rge and keeps("rge"):
            model["running"] = self._running(card.rge, model.get("mass"))
        return model

    def _running(self, rge: CardRunning, mass: str | None) -> dict[str, Any]:
        if "adm_QCD" not in rge.model_fields_set:
            self.remarks.append(
                "The card has no adm_QCD, so SMEFiT 4.0.0 runs it with no electroweak couplings, and so does this "
                "config. For the full running, remove `electroweak = false`."
            )
        running = {
            "from_scale": f"1000 * {mass}" if mass else rge.init_scale,
            "to_scale": rge.obs_scale,
            "yukawa": rge.yukawa,
            "outside_basis": "drop",
        }
        options = {
            "electroweak": not rge.adm_QCD,
            "leading_log": rge.smeft_accuracy == "leadinglog",
            "scale_factor": rge.scale_factor,
        }
        return running | _changed(options, _USUAL_RUNNING)

    def _coefficients(self) -> dict[str, Any]:
        card, keeps = self.card, self.obstacles.keeps
        kept = {name: coefficient for name, coefficient in card.coefficients.items() if keeps(name)}
        helpers = {name: text for name, text in card.external_coefficients.items() if keeps(name)}
        if twice := sorted(kept.keys() & helpers.keys()):
            raise InputError(f"{twice[0]!r} is under both coefficients and external_coefficients. Keep one.")
        used = set().union(*(coefficient.uses for coefficient in kept.values()))
        absent = sorted(used - kept.keys() - helpers.keys())
        self.obstacles.add("Names that constraints use, and the card does not define", absent)
        definitions = {}
        for name, coefficient in kept.items():
            if divisors := sorted(coefficient.divisors.intersection(absent)):
                raise InputError(f"coefficients.{name} divides by {divisors[0]!r}, so that cannot be zero. Define it.")
            definition = coefficient.definition(zero=absent) | self._meaning(name, coefficient)
            definitions[name] = _grouped(definition, name, self.groups.coefficients)
        if ones := [name for name, definition in definitions.items() if definition.get("sm")]:
            self.remarks.append(f"These are taken for kappas, which are 1 in the SM: {', '.join(ones)}.")
        return definitions | {name: {"expression": text, "helper": True} for name, text in helpers.items()}

    def _meaning(self, name: str, coefficient: CardCoefficient) -> dict[str, Any]:
        """A card does not say that its parameters are no Wilson coefficients. The kappa framework's names do."""
        for start, sm in _KAPPA_FRAMEWORK.items():
            if self.card.poly_mode and name.startswith(start):
                return {"dimension": 4} if coefficient.constrain else {"sm": sm, "dimension": 4}
        return {}

    def _fit(self, method: str | None) -> dict[str, Any]:
        if method == "linear":  # as in `smefit A`
            return {"method": method, "ignore_limits": True}
        if method:
            return {"method": method}
        if self.card.single_parameter_fits:
            return {"method": "individual"}
        if self.card.pairwise_fits:
            return {"method": "pairwise"}
        if not (self.card.use_quad or self.card.poly_mode):
            self.remarks.append("The method is nested, as in `smefit NS`. For `smefit A`, import with --method linear.")
        return {"method": "nested"}


def _grouped(entry: dict[str, Any], name: str, groups: dict[str, str]) -> dict[str, Any]:
    return entry | {"group": groups[name]} if name in groups else entry


def _commonest(values: Iterable[Any], default: Any) -> Any:
    counted = Counter(values).most_common(1)
    return counted[0][0] if counted else default


def _changed(values: dict[str, Any], usual: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value != usual[key]}
