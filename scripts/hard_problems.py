"""Random problems that are hard for a sampler, and whose posterior and evidence are known independently.

Most have some `pivots` y, which enter quadratically, and for each pivot some followers b, which enter linearly at fixed
y. The followers then integrate in closed form, and each pivot goes on a fine grid. The coefficients may be any rotation
of these, moved so that no solution is at the origin.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.special import logsumexp

import bayesfit

DRAWS = 100_000


@dataclass
class Exact:
    """Independent draws from the posterior, and ln Z."""

    problem: bayesfit.Problem
    samples: np.ndarray
    log_z: float


@dataclass
class Block:
    """Whitened residuals (1, y) . form . (1, y), draws of y from their likelihood, and ln of its integral."""

    forms: np.ndarray
    samples: np.ndarray
    log_integral: float


def _form(size, terms):
    form = np.zeros((size + 1, size + 1))
    for (i, j), value in terms.items():
        form[i, j] += value
    return form


def _pivot_block(rng, grid, own, fixed, sloped):
    """Residuals `own` in the pivot y alone. Each follower b has two more: constant b - datum, and slope y b - datum."""
    size = 1 + len(fixed[0])
    (constants, data), (slopes, slope_data) = fixed, sloped
    forms = [_form(size, {(0, 0): c, (0, 1): b, (1, 1): a}) for c, b, a in own]
    for i in range(size - 1):
        forms.append(_form(size, {(0, 0): -data[i], (0, i + 2): constants[i]}))
        forms.append(_form(size, {(0, 0): -slope_data[i], (1, i + 2): slopes[i]}))
    y, log_density = _pivot_masses(grid, own, fixed, sloped)
    cell = rng.choice(len(y), DRAWS, p=np.exp(log_density - logsumexp(log_density)))
    pivot = rng.uniform(grid[cell], grid[cell + 1])[:, None]
    precision = constants**2 + (slopes * pivot) ** 2
    followers = rng.normal((constants * data + slopes * pivot * slope_data) / precision, precision**-0.5)
    return Block(np.array(forms), np.hstack([pivot, followers]), logsumexp(log_density))


def narrow_second(rng, size, share=None):
    """y = 0 or y = far. The followers are free near the first, and tightly bound at the second, which holds `share`."""
    far, error = rng.uniform(2, 6), 10 ** rng.uniform(-2, -1)
    odds = np.exp(rng.uniform(np.log(1 / 99), np.log(1e5))) if share is None else share / (1 - share)
    slopes = 10 ** rng.uniform(0, 1.4) * rng.uniform(0.5, 1.5, size - 1)
    pattern = rng.choice([-1, 1], size - 1) * rng.uniform(0.5, 1, size - 1)
    near = np.linspace(-1, 1, 1501) * min(40 * error / far, far / 2.1)
    grid = np.r_[near, far + near]
    fixed, by_data = (np.ones(size - 1), np.zeros(size - 1)), rng.random() < 0.6

    def made(strength):
        """Either the followers' data, or one more datum on y, give the second solution its mass."""
        own = [(0, -far / error, 1 / error)] + ([] if by_data else [(-strength, strength / far, 0)])
        return own, fixed, (slopes, pattern * (strength if by_data else 0.5))

    low, high = 0.0, 20.0
    for _ in range(14):
        strength = (low + high) / 2
        y, log_density = _pivot_masses(grid, *made(strength))
        log_odds = logsumexp(log_density[y > far / 2]) - logsumexp(log_density[y < far / 2])
        low, high = (strength, high) if log_odds < np.log(odds) else (low, strength)
    return _pivot_block(rng, grid, *made(strength))


def _pivot_masses(grid, own, fixed, sloped):
    """The middle of each cell of the grid, and ln of its mass with the followers integrated out."""
    (constants, data), (slopes, slope_data) = fixed, sloped
    y = (grid[1:] + grid[:-1]) / 2
    precision = constants**2 + np.outer(y, slopes) ** 2
    least = (constants * slope_data - np.outer(y, slopes) * data) ** 2 / precision
    log_density = -0.5 * sum((c + b * y + a * y**2) ** 2 for c, b, a in own) + np.log(np.diff(grid))
    return y, log_density + 0.5 * (np.log(2 * np.pi / precision) - least).sum(axis=1)


def product(rng, size):
    """g * h is measured, and g and each h only loosely: a cross, or the two branches of a hyperbola."""
    error = 10 ** rng.uniform(-1.3, -0.3, size - 1)
    measured = rng.choice([0, 1]) * rng.uniform(-1, 1, size - 1)
    own = [(rng.uniform(-0.5, 0.5), 1, 0)]
    fixed = np.ones(size - 1), rng.uniform(-0.5, 0.5, size - 1)
    return _pivot_block(rng, np.linspace(-8, 8, 32_001), own, fixed, (1 / error, measured / error))


def plain(rng, size):
    sigma = 10 ** rng.uniform(-2, 0, size)
    forms = np.array([_form(size, {(0, i + 1): 1 / sigma[i]}) for i in range(size)])
    return Block(forms, rng.normal(0, sigma, (DRAWS, size)), np.log(np.sqrt(2 * np.pi) * sigma).sum())


def roots(rng, size):
    """As many precise data as coefficients, each a random quadratic. Each real root has the mass 1 / |det J|."""
    error = 10 ** rng.uniform(-4, -3.3)
    while True:
        forms = rng.normal(size=(size, size + 1, size + 1))
        forms = (forms + forms.mT) / 2
        found = _all_roots(forms, rng)
        if found is None or len(found) < 2 or np.abs(found).max() > 12:
            continue
        jacobians = 2 * np.einsum("kij,nj->nki", forms[:, 1:], np.column_stack([np.ones(len(found)), found]))
        if np.linalg.svd(jacobians, compute_uv=False).min() > 0.3:  # or a solution would not be Gaussian
            break
    log_masses = size * np.log(np.sqrt(2 * np.pi) * error) - np.linalg.slogdet(jacobians)[1]
    root = rng.choice(len(found), DRAWS, p=np.exp(log_masses - logsumexp(log_masses)))
    offsets = np.einsum("nij,nj->ni", np.linalg.inv(jacobians)[root], rng.normal(0, error, (DRAWS, size)))
    return Block(forms / error, found[root] + offsets, logsumexp(log_masses))


def _all_roots(forms, rng):
    """The real ones, or None if one of the 2^n of Bezout's theorem was lost.

    Each is followed through the complex plane as the equations x_i^2 = 1 turn into these.
    """
    size = len(forms)
    simple = np.array([_form(size, {(0, 0): -1, (i, i): 1}) for i in range(1, size + 1)])
    simple = simple * np.exp(2j * np.pi * rng.random())
    x = np.array(list(itertools.product([-1, 1], repeat=size)), dtype=complex)
    for t in np.r_[np.sin(np.linspace(0, np.pi / 2, 600)) ** 2, np.ones(8)]:
        v = np.column_stack([np.ones(len(x)), x])
        halves = (((1 - t) * simple + t * forms) @ v.T).transpose(2, 0, 1)
        step = np.linalg.solve(2 * halves[:, :, 1:], halves @ v[:, :, None])[..., 0]
        x -= step
    distances = np.abs(x[:, None] - x).max(axis=2) + np.eye(len(x))
    if not (np.abs(step).max() < 1e-8 and distances.min() > 1e-6):
        return None
    return x[np.abs(x.imag).max(axis=1) < 1e-8].real


def assembled(blocks, rng, rotated):
    """The blocks side by side. The priors are flat, and wide enough to hold all of the likelihood."""
    y = np.hstack([block.samples for block in blocks])
    size = y.shape[1]
    rotation = stats.ortho_group.rvs(size, random_state=rng) if rotated else np.eye(size)[rng.permutation(size)]
    shift = rng.choice([0, 1]) * rng.uniform(-2, 2, size)
    samples = y @ rotation + shift
    to_y = np.block([[np.ones((1, 1)), np.zeros((1, size))], [-(rotation @ shift)[:, None], rotation]])
    forms, first = [], 1
    for block in blocks:
        rows = to_y[[0, *range(first, first + block.samples.shape[1])]]
        forms += list(rows.T @ block.forms @ rows)
        first += block.samples.shape[1]
    forms = np.array(forms)
    names = ["SM"] + [f"c{i}" for i in range(size)]
    terms = {"SM": forms[:, 0, 0]}
    for i, j in zip(*np.triu_indices(size + 1), strict=True):
        if j:
            terms[f"{names[i]}*{names[j]}" if i else names[j]] = forms[:, i, j] + (forms[:, j, i] if i < j else 0)
    limit = max(10, 1.3 * np.abs(samples).max()) * rng.choice([1, 3])
    coefficients = dict.fromkeys(names[1:], (-limit, limit))
    problem = bayesfit.Problem.from_arrays(np.zeros(len(forms)), terms, coefficients, errors=1.0)
    return Exact(problem, samples, sum(block.log_integral for block in blocks) - size * np.log(2 * limit))


def _padded(blocks, rng, size):
    left = size - sum(block.samples.shape[1] for block in blocks)
    return [*blocks, plain(rng, left)] if left > 0 else blocks


def _several_narrow(rng, size):
    count = rng.integers(2, 5)
    each = int(np.clip(size // count, 2, 5))
    return [narrow_second(rng, each, rng.uniform(0.05, 0.95)) for _ in range(count)]


KINDS = {
    "narrow second": lambda rng, size: [narrow_second(rng, int(rng.integers(2, size + 1)))],
    "many roots": lambda rng, size: [roots(rng, int(min(size, rng.integers(2, 8))))],
    "several narrow": _several_narrow,
    "products": lambda rng, size: [product(rng, int(min(size, rng.integers(2, 5))))],
}


def hard_problem(kind, seed, size=None, rotated=None):
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    size = size or int(rng.integers(2, 21))
    rotated = bool(rng.integers(2)) if rotated is None else rotated
    return assembled(_padded(KINDS[kind](rng, size), rng, size), rng, rotated)


def errors_of(posterior, exact):
    """The largest error of any marginal's distribution function, and that of ln Z in units of its stated error."""
    fitted, known = np.sort(posterior.samples.T), np.sort(exact.samples.T)
    ranks = np.arange(len(posterior.samples)) / len(posterior.samples)
    worst = max(np.abs(np.searchsorted(k, f) / len(k) - ranks).max() for f, k in zip(fitted, known, strict=True))
    return worst, (posterior.log_evidence - exact.log_z) / posterior.log_evidence_error
