"""Models ranked by their evidence."""

from dataclasses import dataclass

import numpy as np

from bayesfit.analysis.goodness import bayes_factor
from bayesfit.errors import NoMeaning
from bayesfit.result.distribution import Evidences
from bayesfit.result.result import Fits, Result


@dataclass(frozen=True)
class Model:
    """A joint fit, or one of a file's individual or pairwise fits. `log_factor` is NaN if the SM's is not known."""

    fit: str
    members: tuple[str, ...]  # the coefficients that it varies
    log_evidence: float
    error: float
    log_factor: float


@dataclass(frozen=True)
class Ranking:
    """The model with the highest evidence comes first."""

    models: tuple[Model, ...]
    notes: dict[str, tuple[str, ...]]

    def against_best(self, model: Model) -> tuple[float, float]:
        """ln B of a model against the first, and its error."""
        best = self.models[0]
        if model is best:
            return 0.0, np.nan
        return model.log_evidence - best.log_evidence, float(np.hypot(model.error, best.error))


def ranking(fits: Fits) -> Ranking:
    """Evidences are probabilities of the data, so they compare only if the data are the same."""
    _require_same_data(fits)
    models, notes = [], {}
    for name, result in fits.items():
        evidences = _evidences(name, result)
        try:
            against_sm = bayes_factor(result)
            factors, notes[name] = against_sm.log_factor, against_sm.notes
        except NoMeaning as reason:
            factors, notes[name] = np.full(len(evidences.members), np.nan), (f"Against the SM, {reason}",)
        models += [Model(name, *values) for values in zip(*evidences, factors, strict=True)]
    return Ranking(tuple(sorted(models, key=lambda model: -model.log_evidence)), notes)


def _evidences(name: str, result: Result) -> Evidences:
    if result.log_evidence is not None:
        values = np.array([[result.log_evidence], [result.log_evidence_error]], dtype=float)
        return Evidences((result.problem.parameters.of_interest,), *values)
    if result.distribution.evidences is None:
        raise NoMeaning(f"{name} has no evidence: {result.method} fits do not integrate over the prior. Use nested.")
    return result.distribution.evidences


def _require_same_data(fits: Fits) -> None:
    first, *others = fits
    fingerprint = fits[first].problem.data_fingerprint
    differing = [name for name in others if fits[name].problem.data_fingerprint != fingerprint]
    if not differing:
        return
    ours, theirs = (set(fits[name].problem.data.datasets) for name in (first, differing[0]))
    if ours == theirs:
        cause = "their bins, values, errors or extra terms differ"
    else:
        cause = f"only one has {', '.join(sorted(ours ^ theirs)[:5])}"
    raise NoMeaning(
        f"{first} and {differing[0]} are fits of different data: {cause}. Their evidences do not compare. "
        "Fit both models to the same data, or give one file at a time."
    )
