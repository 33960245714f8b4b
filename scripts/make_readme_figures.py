"""Draw docs/images/*.png from the bundled synthetic global example."""

from pathlib import Path

import matplotlib

import bayesfit
from bayesfit import plots
from bayesfit.plots.saving import save

ROOT = Path(__file__).parents[1]


def main() -> None:
    config, images = ROOT / "configs/synthetic_global.toml", ROOT / "docs/images"
    linear = bayesfit.Problem.from_config(config, ["model.quadratic=false"])
    fits = {"linear": bayesfit.run(linear, method="linear", seed=1), "quadratic": bayesfit.run(config, seed=1)}
    images.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context({"savefig.dpi": 130}):
        save(plots.bounds(fits), images / "bounds.png")
        save(plots.corner(fits, ["Otp", "OtG", "OpG"]), images / "corner.png")


if __name__ == "__main__":
    main()
