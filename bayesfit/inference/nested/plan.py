"""How large a nested fit is. It depends on the problem and the config, and never on the cores."""

from dataclasses import dataclass

from bayesfit.errors import InputError
from bayesfit.model.problem import Problem


@dataclass(frozen=True)
class Plan:
    """The number of runs, and the live points and posterior samples of each."""

    runs: int
    live_points: int
    samples: int

    @classmethod
    def of(cls, problem: Problem) -> "Plan":
        settings, size = problem.settings, len(problem.free)
        least = max(32, size + 8)  # UltraNest stops if the live points do not span the space
        if settings.live_points is None:
            # Four runs can be compared. Each gets more live points where they are cheap.
            runs, each = settings.runs or 4, max(64, 5 * size // 4, min(128, 1500 // size))
        else:
            runs = settings.runs or max(1, min(4, settings.live_points // least))
            each = -(-settings.live_points // runs)
        if each < least:
            raise InputError(
                f"fit.live_points = {settings.live_points} is too few: each of {runs} runs needs {least}. "
                "Raise it, or leave it out."
            )
        return cls(runs, each, -(-settings.samples // runs))

    @property
    def total(self) -> int:
        return self.runs * self.live_points
