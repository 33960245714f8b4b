"""One UltraNest run, with the walk as its step sampler."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri
from ultranest import ReactiveNestedSampler
from ultranest.mlfriends import ScalingLayer, SimpleRegion

from bayesfit.arrays import Array, Arrays
from bayesfit.compiled.lanes import LANES
from bayesfit.execution.executor import Report
from bayesfit.inference.nested.evidence import integrate
from bayesfit.inference.walk.targets import Constrained
from bayesfit.inference.walk.walk import Walk, memory

_REMAINDER = 0.25  # of the evidence, in the last live points. They count like all others, so a run may stop early.
_JITTER = 1e-12  # relative: well above rounding, and far below any real difference in ln L
_ALONE = SimpleNamespace(Get_size=lambda: 1, Get_rank=lambda: 0)  # or UltraNest joins the other MPI ranks


class StepSampler:
    """Hands UltraNest new points in batches, each walked from a live point."""

    def __init__(self, walk: Walk, target: Constrained, sweeps: float, report: Report) -> None:
        self.walk, self.target, self.nsteps, self.report = walk, target, sweeps, report
        # The unit cube cannot resolve the reference's far tails, so the live points are kept here too.
        self.points = np.empty((0, len(target.prior.low)))
        self.chi2, self.logl = np.empty(0), np.empty(0)
        self.memories: dict[float, Array] = {}

    def transform(self, cube: Array) -> Array:
        """UltraNest calls this for its first live points only, so their components can be drawn here."""
        reference = self.target.reference
        return reference.place(ndtri(cube), reference.choose(self.walk.rng.random(len(cube))))

    def log_likelihood(self, points: Array) -> Array:
        """UltraNest calls this for its first live points only."""
        return self._keep(points, self.walk.chi2(points))

    def region_changed(self, Ls: Array, region: Any) -> None:
        """The directions come from the pilot: any learnt from the live points would bias the evidence."""

    def __next__(self, region: Any, Lmin: float, Ls: Array, **_: Any) -> tuple[Array, Array, Array, int]:
        # The last batch is used up, so every point that was made and is above the threshold is live.
        live = self.logl > Lmin
        self.points, self.chi2, self.logl = self.points[live], self.chi2[live], self.logl[live]
        # A batch is a quarter of the live points: of a larger one, many would be below the contour by their turn.
        starts = self.walk.rng.permutation(len(self.logl))[: LANES * max(1, round(len(Ls) / 4 / LANES))]
        target = replace(self.target, threshold=Lmin)
        points, chi2 = self.walk(self.points[starts], self.chi2[starts], target, self.nsteps)
        self.memories[Lmin] = memory(self.points[starts], points, target.reference)
        logl = self._keep(points, chi2)
        self.report(1 / np.sqrt(1 + np.ptp(Ls) / 4))  # a rough guide: the live points close up towards the end
        standard = target.reference.standardise(points, target.reference.nearest(points))
        return np.clip(ndtr(standard), 1e-15, 1 - 1e-15), points, logl, len(points)

    def _keep(self, points: Array, chi2: Array) -> Array:
        logl = self.target.log_likelihood(points, chi2)
        # A walker whose every move was refused would tie with its start, and UltraNest does not replace ties.
        logl += _JITTER * (1 + np.abs(logl)) * self.walk.rng.random(len(logl))
        self.points = np.vstack([self.points, points])
        self.chi2, self.logl = np.r_[self.chi2, chi2], np.r_[self.logl, logl]
        return logl


class _Sampler(ReactiveNestedSampler):
    results = None

    def _update_results(self, *_: Any) -> None:
        """We read only the tree of points. A summary would add a quarter to a small fit, and 30 s to a calibration."""


def nested_run(walk: Walk, target: Constrained, live_points: int, sweeps: float, report: Report) -> Arrays:
    """Every point of one run, with its ln L, its weight and the contour that it was born on."""
    steps = StepSampler(walk, target, sweeps, report)
    names = [f"x{index}" for index in range(len(target.prior.low))]
    with _global_state(int(walk.rng.integers(2**32))):
        sampler = _Sampler(
            names, steps.log_likelihood, steps.transform,
            vectorized=True, num_test_samples=0, num_bootstraps=1, comm=_ALONE,
        )  # fmt: skip
        sampler.stepsampler, sampler.transform_layer_class = steps, ScalingLayer
        sampler.run(
            min_num_live_points=live_points,
            frac_remain=_REMAINDER,
            # These would otherwise add live points or passes, and spend time on regions that the walk ignores.
            dlogz=100,
            cluster_num_live_points=0,
            max_num_improvement_loops=0,
            region_class=SimpleRegion,
            update_interval_volume_fraction=1e-300,
            insertion_test_zscore_threshold=np.inf,
            show_status=False,
            viz_callback=None,
        )
    nodes = [(node, -np.inf) for node in sampler.root.children]
    for node, _ in nodes:
        nodes += [(child, node.value) for child in node.children]
    logl, birth = np.array([(node.value, birth) for node, birth in nodes]).T
    log_weights = integrate(logl, birth).log_weights
    # Poor mixing at a contour matters as far as evidence lies above it. The last contours are often islands.
    above = [np.exp(log_weights[logl > contour]).sum() for contour in steps.memories]
    return {
        "points": sampler.pointpile.getp([node.id for node, _ in nodes]),
        "log_likelihood": logl,
        "log_likelihood_birth": birth,
        "log_weights": log_weights,
        "memory": np.average(list(steps.memories.values()), axis=0, weights=above).max(axis=0),
    }


@contextmanager
def _global_state(seed: int) -> Iterator[None]:
    """UltraNest draws from NumPy's global generator, and prints unless its logger has a handler."""
    state, logger, handler = np.random.get_state(), logging.getLogger("ultranest"), logging.NullHandler()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        np.random.set_state(state)  # noqa: NPY002
