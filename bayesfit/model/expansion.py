"""The expansion in 1 / Lambda about the SM. A term's order is the sum of (dimension - 4) over its operators."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import sparse

from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.model.dataset import Dataset, file_scales_of
from bayesfit.model.graph.nodes import as_node, variable
from bayesfit.model.graph.walks import differentiate
from bayesfit.model.parameters import Parameters
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.predictions import Formula


def truncated(
    dataset: Dataset, parameters: Parameters, quadratic: bool, expand: bool, known: Mapping[str, int] | None = None
) -> Dataset:
    """Up to order 4 if `quadratic`, and otherwise 2. With `expand`, its formulas become polynomials of that order.

    `known` gives some operators' orders. The others follow from the coefficients' dimensions.
    """
    if dataset.expressions and not quadratic:
        raise InputError(
            f"the key {dataset.expressions[0]!r} is an expression, which quadratic = false does not truncate. "
            "Set quadratic = true for this dataset."
        )
    names, highest = dataset.prediction.names, 4 if quadratic else 2
    orders = np.array([(known or {}).get(name, parameters.dimension(name) - 4) for name in names])
    expand = expand and bool(dataset.formulas)
    if not expand and 2 * orders.max(initial=0) <= highest:
        return dataset
    sm = np.array([parameters.sm.get(name, 0.0) for name in names])
    rows = dataset.prediction.about(sm).truncated(orders, highest)
    if expand:
        _check_two_orders_suffice(rows, orders, highest)
        rows = Polynomial.stack([_taylor(formula, rows) for formula in dataset.formulas], names)
        if not (finite := np.isfinite(rows.table.sum(axis=1))).all():
            raise InputError(
                f"bin {dataset.labels[finite.argmin()]} has no derivative at the SM, so its formula cannot be "
                "expanded. Set model.quadratic = true, and do not set `expand`."
            )
        rows = rows.truncated(orders, highest)
        dataset = replace(dataset, scales=dataset.point_scales, file_scales=_point_file_scales(dataset), formulas=())
    return replace(dataset, prediction=rows.about(-sm))


def _point_file_scales(dataset: Dataset) -> Array:
    """For each formula, the scale that its rows share, or NaN. Rows without operators need none."""
    row, _, j, _ = dataset.prediction.entries()
    with_operators, scales, shared = set(row[j > 0].tolist()), file_scales_of([dataset]), []
    for formula in dataset.formulas:
        own = {scales[row] for row in formula.rows.values() if row in with_operators} or {scales.max()}
        shared.append(own.pop() if len(own) == 1 else np.nan)
    return np.array(shared)


def _check_two_orders_suffice(rows: Polynomial, orders: Array, highest: int) -> None:
    used = set(rows.used)
    if low := [name for name, order in zip(rows.names, orders, strict=True) if name in used and 3 * order <= highest]:
        raise InputError(
            f"a formula cannot be expanded in {low[0]}, whose dimension is so low that its cube would count. "
            "Set expand = false."
        )


def _taylor(formula: Formula, rows: Polynomial) -> Polynomial:
    """One row: the formula to second order in the operators."""
    names, node = list(formula.rows), formula.expression.node
    own = rows.with_table(rows.table[[formula.rows[name] for name in names]])
    at, inputs = dict(zip(names, own.constant, strict=True)), {name: variable(name) for name in names}
    first = [as_node(differentiate([node], inputs, {name: 1.0})[0]) for name in names]
    slopes = np.array([differentiate([node], at, {name: 1.0})[0] for name in names], dtype=float)
    hessian = np.array([differentiate(first, at, {name: 1.0}) for name in names], dtype=float)
    with np.errstate(invalid="ignore"):
        constant = formula.expression(at) - slopes @ own.constant
        products = own.linear.T @ hessian.reshape(len(names), len(names)) @ own.linear / 2
    i, j = np.nonzero(products)
    second = Polynomial.from_entries(rows.names, 1, np.zeros(len(i), dtype=int), i + 1, j + 1, products[i, j])
    return own.with_table(sparse.csr_array(slopes[None]) @ own.table).shifted(np.array([constant])) + second
