"""How much of the priors' box the inequalities allow, which normalises the prior, and draws from what they allow.

Inequalities that have no parameter in common are independent. The share of each group is counted, if that is precise.
A smaller share is the evidence of a nested fit that has no data.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from bayesfit.arrays import Array
from bayesfit.config.schema import Coefficient
from bayesfit.model.inequalities import names_in
from bayesfit.model.parameters import Parameters
from bayesfit.model.problem import Problem
from bayesfit.model.sparse_slopes import pattern_of

_SEQUENCES, _BATCH, _ROUNDS = 8, 2**13, 32  # 2 million points at most, which take about as long as a nested fit
_PRECISE = 5e-4  # in ln Z: fifty times less than a nested fit's own error
_KEPT = 10_000  # allowed points. They give the share to 1% at worst, and are enough to draw truths from.


class _Group(NamedTuple):
    """`points` are equally likely draws of the parameters with these `names`."""

    names: tuple[str, ...]
    points: Array
    log_share: float
    error: float
    doubt: str = ""


@dataclass(frozen=True)
class AllowedRegion:
    parameters: Parameters
    groups: tuple[_Group, ...]

    @classmethod
    def of(cls, parameters: Parameters) -> "AllowedRegion":
        texts = parameters.inequalities.texts
        if not texts:
            return cls(parameters, ())
        needs = [parameters.needed_for(names_in(text)) for text in texts]
        columns = [[index for index, name in enumerate(parameters.free) if name in own] for own in needs]
        pattern = pattern_of(columns, len(parameters.free))
        count, labels = connected_components(pattern @ pattern.T, directed=False)
        groups = []
        for label in range(count):
            members = np.flatnonzero(labels == label)
            own = {name: c.model_dump_json(exclude={"nuisance"}) for i in members for name, c in needs[i].items()}
            groups.append(_group(tuple(own.items()), tuple(texts[i] for i in members)))
        return cls(parameters, tuple(groups))

    @property
    def log_share(self) -> float:
        return sum(group.log_share for group in self.groups)

    @property
    def error(self) -> float:
        return float(np.linalg.norm([group.error for group in self.groups]))

    @property
    def doubt(self) -> str:
        """Why the share cannot be trusted, or nothing."""
        return " ".join(group.doubt for group in self.groups if group.doubt)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """From the prior: (count, free)."""
        points = self.parameters.prior.draw(count, rng)
        for group in self.groups:
            columns = [self.parameters.free.index(name) for name in group.names]
            points[:, columns] = group.points[rng.integers(len(group.points), size=count)]
        return points


@lru_cache(maxsize=64)  # individual fits, replicas and pseudo-experiments all ask for the same few
def _group(coefficients: tuple[tuple[str, str], ...], require: tuple[str, ...]) -> _Group:
    parameters = Parameters({name: Coefficient.model_validate_json(text) for name, text in coefficients}, require)
    return _counted(parameters) or _by_nested_fit(parameters)


def _counted(parameters: Parameters) -> _Group | None:
    """With Sobol's points, which are more even than random ones. Several scramblings of them give the error."""
    from scipy.stats import qmc  # slow to import

    sequences = [qmc.Sobol(len(parameters.free), rng=seed) for seed in range(_SEQUENCES)]
    counts, kept = np.zeros(_SEQUENCES), []
    for done in range(1, _ROUNDS + 1):
        for index, sequence in enumerate(sequences):
            points = parameters.prior.quantile(sequence.random(_BATCH))
            allowed = parameters.inequalities.allow(points)
            kept += [points[allowed]] if counts.sum() < _KEPT else []
            counts[index] += allowed.sum()
        if counts.sum() < _KEPT * done / _ROUNDS:
            return None
        error = counts.std(ddof=1) / counts.mean() / np.sqrt(_SEQUENCES)
        if counts.sum() >= _KEPT and error < _PRECISE:
            break
    return _Group(parameters.free, np.vstack(kept), float(np.log(counts.mean() / (done * _BATCH))), float(error))


def _by_nested_fit(parameters: Parameters) -> _Group:
    from bayesfit.inference.nested.evidence import bridged  # slow to import
    from bayesfit.methods.shared.independent_runs import runs_alone

    result = runs_alone(Problem((), parameters), 0)
    log_share, error = bridged(result.arrays["nested/runs/bridge"])
    failed = ", ".join(check.name for check in result.verdict.checks if not check.passed)
    doubt = (
        f"The share of the priors that {' and '.join(map(repr, parameters.require))} leaves is in doubt: its fit "
        f"failed on {failed}. Narrow the priors to that region, or choose parameters in which it is a box."
    )
    return _Group(parameters.free, result.distribution.points, log_share, error, doubt if failed else "")
