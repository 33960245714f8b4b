"""Profiled chi2 against the marginal distribution."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesfit.analysis.scan import threshold
from bayesfit.analysis.scope import NoMeaning, require_joint
from bayesfit.plots.axes import extent, few_ticks
from bayesfit.plots.choice import telling
from bayesfit.plots.distributions import panel_grid
from bayesfit.plots.fits import LEVELS, Fit, Fits, Names, chosen, gathered, having, label_of
from bayesfit.plots.legends import fit_entries, line
from bayesfit.plots.style import SM_LINE, Style, drawing, whole

SHOWN = 4  # by default: each profile is a fit at every node
_TOP = 9.0
_PROFILE: Style = {"ls": "--", "lw": 1.1}


@drawing
def profiles(fits: Fits, coefficients: Names = None, *, ax: Axes | None = None) -> Figure:
    """Delta chi2 minimised over the other coefficients, beside -2 ln of the marginal density.

    Where they part, a bound owes something to the volume of the other directions.
    """
    fits = gathered(fits)
    names = chosen(fits, coefficients or telling(fits, SHOWN, only_free=True))

    def scanned(fit: Fit) -> dict:
        require_joint(fit.result, "marginal distribution to set beside a profile")
        if any(term.function is None for term in fit.result.problem.external):
            raise NoMeaning("a result file cannot hold its extra likelihood terms, which a profile would need.")
        return fit.scanned(names).profile

    found = having(fits, scanned)
    entries = fit_entries(fits, found, "profile", ls="-") | {"marginal": line(), "profile": line(**_PROFILE)}
    entries["68% and 95%"] = line(**SM_LINE)
    panels = panel_grid(ax, len(names), entries, most=4, left=0.45, below=0.48)
    for place, name in zip(panels, names, strict=True):
        ends = list(extent(list(found), name))
        for fit, curves in found.items():
            if name in fit.marginals:
                grid, density = fit.marginals[name].curve
                place.plot(grid, -2 * np.log(np.maximum(density / density.max(), 1e-30)), color=fit.colour)
            if name in curves:
                place.plot(curves[name].values, curves[name].delta_chi2, color=fit.colour, **_PROFILE)
                ends += [] if not (own := curves[name].intervals(0.99)) else [own[0][0], own[-1][1]]
        for level in LEVELS:
            place.axhline(threshold(level) ** 2, **SM_LINE)
        place.set(xlim=(min(ends), max(ends)), ylim=(0, _TOP), yticks=[0, 4, 8])
        few_ticks(place.xaxis, place.get_xlim(), most=3 if len(names) > 2 else 6)
        place.set_ylabel(r"$\Delta\chi^2$", labelpad=2)
        place.set_xlabel(label_of(fits, name), labelpad=1)
    return whole(panels[0])
