"""One general sampler on bayesfit's own likelihood. It runs in the peers' environment: peer.py NAME CONFIG

It prints the prior volume compressed so far, in nats, and at the end a line of JSON.
"""

import json
import sys

import numpy as np

import bayesfit

name, problem = sys.argv[1], bayesfit.Problem.from_config(sys.argv[2])
size, (low, high) = len(problem.free), problem.prior.box
live = max(200, 4 * size)


def log_likelihood(points):
    return -problem.chi2(points) / 2


def with_ultranest():
    """With its own vectorised slice sampler, and two steps for each coefficient."""
    import logging

    import ultranest
    from ultranest import mlfriends, popstepsampler

    logging.getLogger("ultranest").addHandler(logging.NullHandler())
    sampler = ultranest.ReactiveNestedSampler(problem.free, log_likelihood, problem.prior.quantile, vectorized=True)
    sampler.stepsampler = popstepsampler.PopulationSimpleSliceSampler(
        live // 4, 2 * size, popstepsampler.generate_mixture_random_direction
    )
    result = sampler.run(
        min_num_live_points=live,
        max_num_improvement_loops=0,
        region_class=mlfriends.SimpleRegion,
        show_status=False,
        viz_callback=lambda info, **_: print(-info["logvol"]),
    )
    return result["weighted_samples"]["points"], result["weighted_samples"]["weights"], result["logz"]


def with_nautilus():
    """With its defaults."""
    import nautilus

    sampler = nautilus.Sampler(problem.prior.quantile, log_likelihood, size, vectorized=True, seed=1)
    while not sampler.run(timeout=2):
        print(-sampler.bounds[-1].log_v)
    points, log_weights, _ = sampler.posterior()
    return points, np.exp(log_weights), sampler.log_z


def with_blackjax():
    """Nested slice sampling, with two steps for each coefficient, on the same table compiled by JAX."""
    import blackjax
    import jax
    import jax.numpy as jnp
    from blackjax.ns import utils

    jax.config.update("jax_enable_x64", True)
    table, (i, j) = jnp.array(problem.objective.squares.table.toarray()), problem.objective.squares.monomials.T

    def likelihood(point):
        v = jnp.concatenate([jnp.ones(1), point])
        return -0.5 * jnp.sum((table @ (v[i] * v[j])) ** 2)

    def prior(point):
        return jnp.where(((point >= low) & (point <= high)).all(), 0.0, -jnp.inf)

    algorithm, key, dead = blackjax.nss(prior, likelihood, 2 * size, live // 4), jax.random.key(1), []
    state, step = algorithm.init(jnp.array(problem.prior.draw(live, np.random.default_rng(1)))), jax.jit(algorithm.step)
    while state.integrator.logZ_live - state.integrator.logZ > -3:
        key, own = jax.random.split(key)
        state, info = step(own, state)
        dead.append(info)
        print(-float(state.integrator.logX))
    run = utils.finalise(state, dead, update_info=False)
    log_weights = np.array(utils.log_weights(key, run).mean(axis=-1))
    log_z = np.logaddexp.reduce(log_weights)
    return np.array(run.particles.position), np.exp(log_weights - log_z), log_z


points, weights, log_z = {"ultranest": with_ultranest, "nautilus": with_nautilus, "blackjax": with_blackjax}[name]()
bounds = np.quantile(points, [0.025, 0.975], axis=0, weights=weights, method="inverted_cdf").T.tolist()
print(json.dumps({"log_z": float(log_z), "bounds": dict(zip(problem.free, bounds, strict=True))}))
