"""What the external likelihoods of SMEFiT's database compute, so that a config can say it with no Python."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

# Of the Python files that these facts hold for.
SHA256 = {
    "CMS_DYMee_13TeV.py": "0963dd778d3ef731cad84a654ca8bf65b97c558fb6959739ffac0302a37a33f8",
    "HLLHC_DYMee_13TeV.py": "06eced2e0274545fe6fae91c903bfce682cd91ebd8bb35c3e55ab90ff45d3a82",
    "interface_oos_cepc.py": "8d359cdf3df27d5f611243232721cbe89032a2d0f76fba19348f1102565ed8be",
    "interface_oos_fccee.py": "750de5d25506676485fcfd82985adbc0e927b766b5d3ea0f63dae8a31066b5bf",
    "interface_oos_lcf.py": "d1512ae249db69c398a9a466add879f15bca82168d5c765312edddf83fffb233",
    "interface_oos_lep3.py": "ddcd757241ec7749f3470562caffa7b082441e26331851d3fc3ca9c2a4f2e511",
}

_WW = ("OpD", "OpWB", "OWWW", "Opl1", "Ope", "O3pl1")
_TT = ("OpQM", "Opt", "OtW", "OtZ", "OQl1M", "OQe", "Otl1", "Ote")
_WW_CHANNELS = ("leptonic", "semilep")


@dataclass(frozen=True)
class KnownCounts:
    """Poisson counts with no errors, from folders beside `source`. Without `measured`, they are a projection."""

    source: str
    measured: bool


@dataclass(frozen=True)
class KnownForm:
    """A quadratic form in operators at a scale: `factor` times the sum of the matrices in files beside `source`."""

    source: str
    operators: tuple[str, ...]
    scale: float
    files: tuple[str, ...]
    factor: float = 1.0


def _ww_files(collider: str, *runs: object) -> tuple[str, ...]:
    return tuple(f"invcov_{collider}_ww_{channel}_{run}.dat" for channel, run in product(_WW_CHANNELS, runs))


def _circular_colliders() -> Iterator[tuple[str, KnownForm]]:
    for collider in ("CEPC", "FCCee"):
        source = f"interface_oos_{collider.lower()}.py"
        for energy in (161, 240, 365):
            yield f"OptimalWW{collider}{energy}", KnownForm(source, _WW, energy, _ww_files(collider, energy))
        yield f"Optimaltt{collider}365", KnownForm(source, _TT, 365, (f"invcov_{collider}_tt_365GeV.dat",))
    source = "interface_oos_lep3.py"
    for energy, factor in {161: 7 / 24, 240: 16 / 75}.items():
        yield f"OptimalWW_LEP3_{energy}", KnownForm(source, _WW, energy, _ww_files("LEP3", energy), factor)


def _linear_collider() -> Iterator[tuple[str, KnownForm]]:
    """Each stage has four runs, for the signs of the beams' polarisations."""
    source = "interface_oos_lcf.py"
    for stage, energy in {"250": 250, "350": 350, "500_4ab": 500, "500_8ab": 500, "1000": 1000}.items():
        positrons = 20 if energy == 1000 else 30
        runs = [f"{stage}_{first}80_{second}{positrons}" for first, second in product(("neg", "pos"), repeat=2)]
        name = f"LCF{stage.replace('_', '')}"
        if stage != "350":
            yield f"OptimalWW{name}", KnownForm(source, _WW, energy, _ww_files("LCF", *runs))
        if stage != "250":
            files = tuple(f"invcov_LCF_tt_wbwb_{run}.dat" for run in runs)
            yield f"Optimaltt{name}", KnownForm(source, _TT, energy, files)


KNOWN: dict[str, KnownCounts | KnownForm] = {
    "CMS_DYMee_13TeV": KnownCounts("CMS_DYMee_13TeV.py", measured=True),
    "HLLHC_DYMee_13TeV": KnownCounts("HLLHC_DYMee_13TeV.py", measured=False),
    **dict(_circular_colliders()),
    **dict(_linear_collider()),
}
