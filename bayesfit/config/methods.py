"""The registry of fit methods: all that the rest of the package may know about one."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Method:
    """`module` has `fit(problem, seed, executor)`. It is imported only when used, as some are slow to load."""

    module: str
    title: str  # what its bounds are intervals of
    is_posterior: bool = True
    is_local: bool = False  # it describes the surroundings of one minimum
    has_runs: bool = False  # it is made of independent runs, which can be split into parts and merged
    can_ignore_limits: bool = False


METHODS = {
    "nested": Method("bayesfit.methods.nested", "the posterior", has_runs=True),
    "linear": Method("bayesfit.methods.linear", "the exact linear fit", can_ignore_limits=True),
    "iterative": Method(
        "bayesfit.methods.iterative",
        "the Gaussian approximation at the best fit",
        is_local=True,
        can_ignore_limits=True,
    ),
    "individual": Method("bayesfit.methods.individual", "individual fits, with all other coefficients as in the SM"),
    "pairwise": Method("bayesfit.methods.pairwise", "pairwise fits: each coefficient's widest"),
    "replicas": Method("bayesfit.methods.replicas", "the replicas' best fits", is_posterior=False),
}
# What else makes result files, but cannot be chosen as `fit.method`.
_OTHERS = {"mass_scan": Method("", "the masses that chi2 allows", is_posterior=False)}
_IMPORTED = Method("", "the imported samples")


def method_named(name: str) -> Method:
    """The method of a result. One that is not known was made by another program."""
    return (METHODS | _OTHERS).get(name, _IMPORTED)
