"""From a runcard to the tables of a config, with what cannot be carried over set aside by name."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bayesfit.errors import InputError
from bayesfit.readers.runcards.card import Card, CardDataset, CardRunning
from bayesfit.readers.runcards.groups import Groups
from bayesfit.readers.runcards.obstacles import Obstacles
from bayesfit.readers.runcards.places import Places
from bayesfit.readers.runcards.translate_coefficients import definitions_of
from bayesfit.readers.runcards.translate_external import Externals

_USUAL_RUNNING = {"electroweak": True, "leading_log": False, "scale_factor": 1.0}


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
        self.obstacles.add("Keys that bayesfit does not know", self.card.unknown_keys())
        data, model, coefficients = self._data(), self._model(), self._coefficients()
        externals = Externals.of(self.card, self.places, self.obstacles)
        self.remarks += externals.remarks
        if externals.datasets:  # these are counts
            data["negative_counts"] = "floor"
        if externals.datasets and "cutoff" in data:  # SMEFiT does not cut its external likelihoods
            cutoff = data.pop("cutoff")
            data["datasets"] = [{**entry, "cutoff": entry.get("cutoff", cutoff)} for entry in data["datasets"]]
        entries = data.pop("datasets") + externals.datasets
        entries = [_grouped(entry, entry["name"], self.groups.datasets) for entry in entries]
        data["datasets"] = [entry["name"] if len(entry) == 1 else entry for entry in entries]
        fit = self._fit(method, coefficients)
        return {"data": data, "model": model, "coefficients": coefficients, "extra": externals.extra, "fit": fit}

    def _data(self) -> dict[str, Any]:
        card = self.card
        datasets = [dataset for dataset in card.datasets if self.obstacles.keeps(dataset.name) and self._has(dataset)]
        orders = [dataset.order or self._default_order(dataset) for dataset in datasets]
        if any(order != card.default_order for own, order in zip(datasets, orders, strict=True) if not own.order):
            self.remarks.append("A table that has no order NLO is taken at NLO_QCD, or without that at LO.")
        covariances = [self._theory_covariance(dataset) for dataset in datasets]
        usual = {
            "order": _commonest(orders, card.default_order),
            "theory_covariance": _commonest(covariances, card.use_theory_covmat),
        }
        if card.use_theory_covmat and usual["theory_covariance"] is False:  # under [data], it would hold for all
            usual["theory_covariance"] = True
        data = {"measurements": self.places.measurements, "theory": self.places.theory, "t0": card.use_t0} | usual
        if card.cutoff_scale is not None and self.obstacles.keeps("cutoff_scale"):
            data["cutoff"] = card.cutoff_scale
        data["datasets"] = [
            {"name": dataset.name}
            | _changed({"order": order, "theory_covariance": covariance}, usual)
            | self._cut(dataset)
            for dataset, order, covariance in zip(datasets, orders, covariances, strict=True)
        ]
        return data

    def _has(self, dataset: CardDataset) -> bool:
        for folder, suffix in ((self.places.measurements, "yaml"), (self.places.theory, "json")):
            if not (folder / f"{dataset.name}.{suffix}").is_file():
                self.obstacles.add(f"Datasets whose .{suffix} file is missing from {folder}", [dataset.name])
                return False
        return True

    def _default_order(self, dataset: CardDataset) -> str:
        """Older cards have one order for all datasets, and called NLO what the database now calls NLO_QCD."""
        if self.card.default_order != "NLO":
            return self.card.default_order
        keys = self.theory_keys(self.places.theory / f"{dataset.name}.json")
        return next((order for order in ("NLO", "NLO_QCD") if order in keys), "LO")

    def _cut(self, dataset: CardDataset) -> dict[str, float]:
        """`max_scale` keeps a point at that very scale, and a config's cutoff does not."""
        scale = dataset.max_scale if "max_scale" in dataset.model_fields_set else self.card.max_scale
        if scale is None or not self.obstacles.keeps("max_scale"):
            return {}
        return {"cutoff": math.nextafter(scale, math.inf)}

    def _theory_covariance(self, dataset: CardDataset) -> bool | str:
        if dataset.theory_cov == "zero":
            return False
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
        if mass := self._mass():
            model["mass"] = mass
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

    def _mass(self) -> str | None:
        """The newest cards do not mark it: it is their one free coefficient."""
        coefficients = {name: own for name, own in self.card.coefficients.items() if self.obstacles.keeps(name)}
        if self.card.asks_for("mass_scan"):
            masses = [name for name, coefficient in coefficients.items() if coefficient.free]
            if len(masses) != 1:
                raise InputError(f"a mass scan needs one free coefficient, the mass, but there are {len(masses)}.")
        else:
            masses = [name for name, coefficient in coefficients.items() if coefficient.is_mass]
            if len(masses) > 1:
                raise InputError(f"is_mass marks {' and '.join(masses)}, but a scan has one mass. Mark one.")
        return masses[0] if masses else None

    def _coefficients(self) -> dict[str, Any]:
        definitions = definitions_of(self.card, self.obstacles)
        if ones := [name for name, definition in definitions.items() if definition.get("sm")]:
            self.remarks.append(f"These are taken for kappas, which are 1 in the SM: {', '.join(ones)}.")
        if moved := [name for name, coefficient in self.card.coefficients.items() if coefficient.baseline_value]:
            self.remarks.append(f"If a baseline_value is the value in the SM, give it as `sm`: {', '.join(moved)}.")
        return {name: _grouped(definition, name, self.groups.coefficients) for name, definition in definitions.items()}

    def _fit(self, method: str | None, coefficients: dict[str, Any]) -> dict[str, Any]:
        card = self.card
        method = method or self._method()
        flat = not any("sigma" in definition for definition in coefficients.values())
        if (ignoring := card.asks_for("analytic", "hessian")) and not (method == "linear" and flat):
            self.remarks.append(f"SMEFiT's {ignoring[0]} ignores the priors, whereas this config uses them.")
        # As in SMEFiT's analytic fit.
        return {"method": method, "ignore_limits": True} if method == "linear" else {"method": method}

    def _method(self) -> str:
        card = self.card
        fits = card.asks_for("fit")
        if card.single_parameter_fits or (fits and fits == card.asks_for("individual")):
            return "individual"
        if card.pairwise_fits:
            return "pairwise"
        if fits and fits == card.asks_for("analytic") and not (card.use_quad or card.external_chi2):
            return "linear"
        if not (card.use_quad or card.poly_mode or card.newest):
            self.remarks.append("The method is nested, as in `smefit NS`. For `smefit A`, import with --method linear.")
        return "nested"


def _grouped(entry: dict[str, Any], name: str, groups: dict[str, str]) -> dict[str, Any]:
    return entry | {"group": groups[name]} if name in groups else entry


def _commonest(values: Iterable[Any], default: Any) -> Any:
    counted = Counter(values).most_common(1)
    return counted[0][0] if counted else default


def _changed(values: dict[str, Any], usual: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value != usual[key]}
