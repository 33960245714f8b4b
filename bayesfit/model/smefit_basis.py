"""SMEFiT's operators in the non-redundant Warsaw basis of WCxf.

In a Warsaw name, `i` is summed over the two light generations and `j` over all three.
"""

from functools import cache
from itertools import combinations, product

import numpy as np

Definitions = dict[str, dict[str, float | str]]  # a factor may be an expression of gs

_COS_W = 80.387 / 91.1876
_SIN_W = (1 - _COS_W**2) ** 0.5
_LEPTONS = {1: "e", 2: "mu", 3: "ta"}
_SUMS = {"i": "12", "j": "123"}


@cache
def smefit_definitions() -> tuple[Definitions, Definitions]:
    """The Warsaw coefficients that each operator turns on, and how it is read back from them.

    Running breaks the flavour symmetry a little, so a sum over generations is read back from the first.
    """
    operators = _bosons_and_dipoles() | _currents() | _four_quarks() | _leptons()
    terms = sorted({term for definition in operators.values() for term in definition})
    inverse = np.linalg.inv([[definition.get(term, 0) for definition in operators.values()] for term in terms])
    to_warsaw: Definitions = {"OtG": {"uG_33": "-gs"}}
    from_warsaw: Definitions = {"OtG": {"uG_33": "-1/gs"}}
    for (name, definition), row in zip(operators.items(), inverse, strict=True):
        to_warsaw[name] = {flavour: factor for term, factor in definition.items() for flavour in _flavours(term)}
        from_warsaw[name] = {_flavours(terms[k])[0]: float(row[k]) for k in np.flatnonzero(np.abs(row) > 1e-12)}
    return to_warsaw, from_warsaw


def _flavours(term: str) -> list[str]:
    kind, _, indices = term.partition("_")
    return [f"{kind}_{indices.replace(k, n)}" for k in _SUMS if k in indices for n in _SUMS[k]] or [term]


def _plain(**operators: str) -> dict[str, dict[str, float]]:
    return {name: {term: 1.0} for name, term in operators.items()}


def _doublets(minus: str, triplet: str, kind: str, indices: str) -> dict[str, dict[str, float]]:
    """The coefficients are c(1) - c(3) and c(3)."""
    one, three = f"{kind}1_{indices}", f"{kind}3_{indices}"
    return {minus: {one: 1.0}, triplet: {one: 1.0, three: 1.0}}


def _bosons_and_dipoles() -> dict[str, dict[str, float]]:
    return {
        **{f"Op{field}": {f"phi{field}": 1.0} for field in ("", "Box", "D", "G", "W", "B", "WB")},
        **_plain(Otp="uphi_33", Ocp="uphi_22", Obp="dphi_33", Otap="ephi_33", Omup="ephi_22"),
        "OWWW": {"W": -1.0},
        "OtW": {"uW_33": -1.0, "uB_33": -_COS_W / _SIN_W},
        "OtZ": {"uB_33": 1 / _SIN_W},
    }


def _currents() -> dict[str, dict[str, float]]:
    operators = _doublets("OpqMi", "O3pq", "phiq", "ii") | _doublets("OpQM", "O3pQ3", "phiq", "33")
    for n, lepton in _LEPTONS.items():
        for name, kind in {f"Opl{n}": "phil1", f"O3pl{n}": "phil3", f"Op{lepton}": "phie"}.items():
            operators[name] = {f"{kind}_{n}{n}": 1.0}
    return operators | _plain(Opt="phiu_33", Opui="phiu_ii", Opdi="phid_jj")


def _four_quarks() -> dict[str, dict[str, float]]:
    operators = _plain(O11qq="qq1_ii33", O13qq="qq3_ii33", O1ut="uu_ii33", Ott1="uu_3333", Obb="dd_3333")
    for colour in "18":
        for fields, term in {"qt": "qu{}_ii33", "qu": "qu{}_33ii", "dt": "ud{}_33jj", "qd": "qd{}_33jj"}.items():
            operators[f"O{colour}{fields}"] = {term.format(colour): 1.0}
        operators[f"OQt{colour}"] = {f"qu{colour}_3333": 1.0}
    # The Warsaw basis has no colour octets of like fields: Fierz identities turn them into crossed flavours.
    return operators | {
        "O81qq": {"qq1_i33i": 1 / 4, "qq3_i33i": 1 / 4, "qq1_ii33": -1 / 6},
        "O83qq": {"qq1_i33i": 3 / 4, "qq3_i33i": -1 / 4, "qq3_ii33": -1 / 6},
        "O8ut": {"uu_i33i": 1 / 2, "uu_ii33": -1 / 6},
        "OQQ1": {"qq1_3333": 1 / 2},
        "OQQ8": {"qq1_3333": 1 / 24, "qq3_3333": 1 / 8},
    }


def _leptons() -> dict[str, dict[str, float]]:
    operators = {f"Ole{a}{a}{b}{b}": {f"le_{a}{a}{b}{b}": 1.0} for a, b in product(_LEPTONS, repeat=2)}
    for a, b in combinations(_LEPTONS, 2):  # the factors count the equal orderings of the indices
        operators[f"Oll{a}{a}{b}{b}"] = {f"ll_{a}{a}{b}{b}": 2.0}
        operators[f"Oll{a}{b}{b}{a}"] = {f"ll_{a}{b}{b}{a}": 2.0}
        operators[f"Oee{a}{a}{b}{b}"] = {f"ee_{a}{a}{b}{b}": 4.0}
    for n, lepton in _LEPTONS.items():
        nn = f"{n}{n}"
        operators |= _doublets(f"Oql{n}M", f"Oql{n}3", "lq", f"{nn}ii")
        operators |= _doublets(f"OQl{n}M", f"OQl{n}3", "lq", f"{nn}33")
        singlets = {
            f"Oll{nn}{nn}": f"ll_{nn}{nn}",
            f"Oee{nn}{nn}": f"ee_{nn}{nn}",
            f"O{lepton}u": f"eu_{nn}ii",
            f"Ot{lepton}": f"eu_{nn}33",
            f"O{lepton}d": f"ed_{nn}ii",
            f"O{lepton}b": f"ed_{nn}33",
            f"Ol{n}u": f"lu_{nn}ii",
            f"Otl{n}": f"lu_{nn}33",
            f"Ol{n}d": f"ld_{nn}ii",
            f"Ol{n}b": f"ld_{nn}33",
            f"Oq{lepton}": f"qe_ii{nn}",
            f"OQ{lepton}": f"qe_33{nn}",
        }
        operators |= _plain(**singlets)
    return operators
