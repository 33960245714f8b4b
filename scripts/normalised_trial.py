"""Fit random normalised spectra as papers print them, and compare each fit with one that drops a bin.

python scripts/normalised_trial.py [COUNT]
"""

import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import stats

import bayesfit

CONFIG = """
[data]
datasets = [{{ name = "d", measurement = "d.csv", correlation = "rho.csv", drop_bins = {drop} }}]
[coefficients]
c = {{ min = -100.0, max = 100.0 }}
"""


class Spectrum(NamedTuple):
    """Drawn from the SM, c = 0. `columns` are those of its CSV table, to three digits."""

    columns: dict[str, np.ndarray]
    correlation: np.ndarray

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Spectrum":
        size = rng.integers(4, 13)
        shares = np.exp(-rng.uniform(0, 3) * np.linspace(0, 1, size) + rng.normal(0, 0.2, size))
        shares /= shares.sum()
        # Counts, and a systematic error that tilts the spectrum, seen through the division by the total.
        tilt = shares * rng.uniform(0, 0.03) * np.linspace(-1, 1, size)
        absolute = np.diag(shares) / 10 ** rng.uniform(3, 5) + np.outer(tilt, tilt)
        jacobian = np.eye(size) - np.outer(shares, np.ones(size))
        covariance = jacobian @ absolute @ jacobian.T
        errors = np.sqrt(covariance.diagonal())
        columns = {
            "data": shares + jacobian @ rng.multivariate_normal(np.zeros(size), absolute),
            "error": errors,
            "SM": shares,
            "c": jacobian @ (shares * rng.uniform(0.05, 0.2) * np.linspace(0, 1, size) ** 2),
        }
        printed = {key: np.array([float(f"{value:.3g}") for value in own]) for key, own in columns.items()}
        return cls(printed, (covariance / np.outer(errors, errors)).round(rng.integers(2, 4)))

    def reordered(self, order: np.ndarray) -> "Spectrum":
        return Spectrum({key: own[order] for key, own in self.columns.items()}, self.correlation[order][:, order])

    def fit(self, folder: Path, drop: list[int]) -> tuple[float, float]:
        """chi2 at the true point, and by how many of its errors the fitted c is off."""
        rows = np.column_stack(list(self.columns.values()))
        np.savetxt(folder / "d.csv", rows, "%.3g", ",", header=",".join(self.columns), comments="")
        np.savetxt(folder / "rho.csv", self.correlation, "%g", ",")
        (folder / "fit.toml").write_text(CONFIG.format(drop=drop))
        below, chi2, above = bayesfit.Problem.from_config(folder / "fit.toml").chi2([[-1.0], [0.0], [1.0]])
        return chi2, (below - above) / 4 / np.sqrt((below + above) / 2 - chi2)


def trial(count: int, folder: Path) -> dict[str, np.ndarray]:
    """For each way to fit, a row of chi2 and pull for each spectrum. And each one's degrees of freedom."""
    rng, found = np.random.default_rng(1), {"whole": [], "reordered": [], "dropped": [], "freedom": []}
    for _ in range(count):
        spectrum = Spectrum.draw(rng)
        size = len(spectrum.correlation)
        found["whole"].append(spectrum.fit(folder, []))
        found["reordered"].append(spectrum.reordered(rng.permutation(size)).fit(folder, []))
        found["dropped"].append(spectrum.fit(folder, [0]))  # the largest bin as a rule, which is the best to drop
        found["freedom"].append(size - 1)
    return {key: np.array(rows) for key, rows in found.items()}


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    with tempfile.TemporaryDirectory() as folder:
        found = trial(count, Path(folder))
    print(f"{count} spectra, none refused.")
    for way in ("whole", "dropped"):
        chi2, pulls = found[way].T
        print(
            f"{way:8} chi2 per degree of freedom {chi2.sum() / found['freedom'].sum():.3f}, "
            f"least p-value {stats.chi2.sf(chi2, found['freedom']).min():.1e}, "
            f"95% intervals that cover {np.mean(np.abs(pulls) < 1.96):.1%}"
        )
    print(f"Largest rise of chi2 over the dropped fit's: {(found['whole'] - found['dropped'])[:, 0].max():.2f}")
    print(f"Largest change with the bins' order: {np.abs(found['whole'] - found['reordered']).max():.1e}")


if __name__ == "__main__":
    main()
