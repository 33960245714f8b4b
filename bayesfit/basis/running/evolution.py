"""Integrate the equations from a starting scale. They are linear, so one solution serves every end scale."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from bayesfit.arrays import Array
from bayesfit.basis.running.couplings import M_Z, at_z_mass, down_diagonal
from bayesfit.basis.running.equations import Equations, equations
from bayesfit.basis.running.flavour import rotated, with_all_flavours
from bayesfit.config.running_settings import Running

_TOLERANCE = 1e-9
_FIRST_STEP = 1.5  # in ln(scale)


def evolve(given: list[str], values: Array, wanted: list[str], start: float, ends: Array, settings: Running) -> Array:
    """The `wanted` Warsaw coefficients at `ends`: (ends, wanted, sets).

    `values` has sets of the `given` ones at `start`: (given, sets). All others start at zero.
    """
    sizes = np.abs(values).max(axis=0, initial=0)
    sets = np.flatnonzero(sizes)
    if not len(sets):
        return np.zeros((len(ends), len(wanted), values.shape[1]))
    system = _system(settings.yukawa == "full", tuple(given))
    initial = np.zeros((len(system.names), len(sets)))
    # At unit size, the tolerance is a relative one.
    initial[[system.places[name] for name in given]] = values[:, sets] / sizes[sets]
    at_start = _couplings_at(start, settings.yukawa, settings.electroweak)
    advance = _leading_log if settings.leading_log else _integrate
    couplings, states = advance(system, at_start, initial, np.log(ends / start))

    names = with_all_flavours(wanted) if settings.rotates_flavour else wanted
    reached = np.flatnonzero([name in system.places for name in names])
    rows = [system.places[names[index]] for index in reached]
    evolved = np.zeros((len(ends), len(names), values.shape[1]))
    evolved[np.ix_(np.arange(len(ends)), reached, sets)] = states[:, rows] * sizes[sets]
    if settings.rotates_flavour:
        moved = ends != start  # elsewhere the rotation would only add its rounding
        evolved[moved] = rotated(names, evolved[moved], couplings[moved])
    return evolved[:, : len(wanted)]


@lru_cache(16)
def _system(all_yukawas: bool, given: tuple[str, ...]) -> Equations:
    return equations(all_yukawas).reached_from(list(given))


@lru_cache(4096)
def _couplings_at(scale: float, yukawa: str, electroweak: bool) -> Array:
    system = equations(yukawa == "full")

    def slope(couplings: Array) -> Array:
        return system.coupling_slopes(system.products_of(couplings))

    [couplings] = _solve(slope, at_z_mass(yukawa, electroweak), np.log([scale / M_Z]))
    return down_diagonal(couplings)


def _leading_log(system: Equations, couplings: Array, initial: Array, logs: Array) -> tuple[Array, Array]:
    """As `_integrate`, with the slopes held at their starting values."""
    products = system.products_of(couplings)
    return (
        couplings + np.multiply.outer(logs, system.coupling_slopes(products)),
        initial + np.multiply.outer(logs, system.gamma(products) @ initial),
    )


def _integrate(system: Equations, couplings: Array, initial: Array, logs: Array) -> tuple[Array, Array]:
    """The couplings and the coefficients, at each logarithm of a scale over the starting one."""
    split = 2 * len(couplings)  # their real and imaginary parts come first in the state

    def slope(state: Array) -> Array:
        products = system.products_of(state[:split].view(complex))
        mixing = system.gamma(products) @ state[split:].reshape(initial.shape)
        return np.concatenate([system.coupling_slopes(products).view(float), mixing.ravel()])

    states = _solve(slope, np.concatenate([couplings.view(float), initial.ravel()]), logs)
    return states[:, :split].copy().view(complex), states[:, split:].reshape(len(logs), *initial.shape)


def _solve(slope: Callable[[Array], Array], state: Array, logs: Array) -> Array:
    """The state at each logarithm of a scale over the starting one."""
    from scipy.integrate import solve_ivp  # slow to import, and only running needs it

    states = np.tile(state, (len(logs), 1))
    for side in (logs < 0, logs > 0):
        if side.any():
            end = logs[side][np.abs(logs[side]).argmax()]
            options = {"first_step": min(abs(end), _FIRST_STEP), "rtol": _TOLERANCE, "atol": _TOLERANCE}
            solution = solve_ivp(lambda _, y: slope(y), (0, end), state, "DOP853", dense_output=True, **options)
            if not solution.success:
                raise ArithmeticError(f"the running failed: {solution.message}")
            states[side] = solution.sol(logs[side]).T
    return states
