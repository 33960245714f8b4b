"""Profiled chi2 against the marginal distribution."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesfit.analysis.chi2_curve import Curve, threshold
from bayesfit.analysis.quoted import marginal_chi2
from bayesfit.errors import NoMeaning
from bayesfit.plots.choice import shown_names, telling
from bayesfit.plots.drawing import drawing
from bayesfit.plots.fits import DrawnFit, having
from bayesfit.plots.legends import fit_entries, line
from bayesfit.plots.lettering import label, literal
from bayesfit.plots.panels import panel_grid, whole
from bayesfit.plots.ranges import extent, few_ticks, scale_setters
from bayesfit.plots.style import SM_LINE, Style
from bayesfit.tables.bounds import LEVELS, checked_levels
from bayesfit.tables.cells import percent
from bayesfit.tables.names import Names

_SHOWN = 4  # by default: each profile is a fit at every node
_PROFILE: Style = {"ls": "--", "lw": 1.1}


@drawing
def profiles(
    fits: list[DrawnFit], coefficients: Names = None, *, levels: Sequence[float] = LEVELS, ax: Axes | None = None
) -> Figure:
    """Delta chi2 minimised over the other coefficients, beside -2 ln of the marginal density.

    Where they part, a bound owes something to the volume of the other directions.
    """
    names, levels = shown_names(fits, coefficients or telling(fits, _SHOWN, only_free=True)), checked_levels(levels)
    heights = [threshold(level) ** 2 for level in levels]
    found = having(fits, lambda fit: _profiles(fit, [name.text for name in names]))
    entries = fit_entries(fits, found, "profile", ls="-") | {"marginal": line(), "profile": line(**_PROFILE)}
    entries[literal(" and ".join(map(percent, levels)))] = line(**SM_LINE)
    panels = panel_grid(ax, len(names), entries, most=4, left=0.45, below=0.48)
    top = max(9.0, 1.1 * heights[-1])
    for place, name in zip(panels, names, strict=True):
        ends = list(extent(list(found), name.text, levels[-1]))
        for fit, curves in found.items():
            if name.text in fit.marginals:
                place.plot(*marginal_chi2(fit.marginals[name.text]), color=fit.colour)
            if curve := curves.get(name.text):
                drawn = np.where(curve.converged, np.minimum(curve.delta_chi2, 100 * top), np.nan)  # a wall is steep
                place.plot(curve.values, drawn, color=fit.colour, **_PROFILE)
                if fit in scale_setters(list(found), name.text):
                    ends += [end for interval in curve.intervals(0.99) for end in interval]
        for height in heights:
            place.axhline(height, **SM_LINE)
        place.set(xlim=(min(ends), max(ends)), ylim=(0, top), yticks=range(0, int(top) + 1, 4))
        few_ticks(place.xaxis, place.get_xlim(), most=3 if len(names) > 2 else 6)
        place.set_ylabel(r"$\Delta\chi^2$", labelpad=2)
        place.set_xlabel(label(name), labelpad=1)
    return whole(panels[0])


def _profiles(fit: DrawnFit, names: Sequence[str]) -> dict[str, Curve]:
    fit.result.distribution.require_joint("marginal distribution to set beside a profile")
    if fit.result.problem.stored_part is not fit.result.problem:
        raise NoMeaning("a result file cannot hold its extra likelihood terms, which a profile would need.")
    return fit.scanned(names).profile
