"""chi2 = r C^-1 r, with r the prediction minus the data. An upper limit is such a point, with a value of zero."""

from collections.abc import Sequence

from bayesfit.arrays import Array
from bayesfit.model.likelihood.covariance import joint_whitening
from bayesfit.model.likelihood.observation import Observation
from bayesfit.model.likelihood.term import LinearTerm, Term
from bayesfit.model.likelihood.terms.asymmetric import Asymmetric, is_asymmetric


class GaussianTerm(LinearTerm):
    description = "Gaussian"

    def __init__(self, observations: Sequence[Observation]) -> None:
        super().__init__(observations)
        self.whitening = joint_whitening(observations, self.describe)

    @classmethod
    def of(cls, observations: Sequence[Observation]) -> Term:
        return Asymmetric(observations) if any(map(is_asymmetric, observations)) else cls(observations)

    @property
    def errors(self) -> tuple[Array, Array]:
        return self.whitening.scales, self.whitening.scales

    @property
    def degrees_of_freedom(self) -> int:
        return len(self.values) - sum(each.unmeasured is not None for each in self.observations)


TERM = GaussianTerm
