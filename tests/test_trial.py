"""A quick slice of the trial of terms and methods. scripts/term_trial.py runs all of it."""

from pkgutil import iter_modules

import pytest
from trial.judges import JUDGES
from trial.outcomes import HONEST, REFUSED, RIGHT, tried
from trial.predictions import PREDICTIONS
from trial.priors import PRIORS
from trial.terms import TERMS

from bayesfit.config.methods import METHODS
from bayesfit.model.likelihood import terms

# Each term meets every third method, and the others take turns, so a new one of any kind is in the slice at once.
SLICE = [
    (
        list(PRIORS)[(row + column) // 3 % len(PRIORS)],
        list(PREDICTIONS)[(row + 2 * column) % len(PREDICTIONS)],
        term,
        method,
    )
    for row, term in enumerate(TERMS)
    for column, method in enumerate(JUDGES)
    if (row + column) % 3 == 0
]


def test_every_kind_of_term_and_every_method_is_in_the_trial():
    assert {module.name for module in iter_modules(terms.__path__)} <= {module for _, module in TERMS.values()}
    assert METHODS.keys() <= JUDGES.keys()


@pytest.mark.parametrize(("prior", "prediction", "term", "method"), SLICE)
def test_a_crossing_is_right(prior, prediction, term, method, tmp_path):
    word, detail = tried(0, prior, prediction, term, method, tmp_path)
    assert word in (RIGHT, HONEST, REFUSED), detail
