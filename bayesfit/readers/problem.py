"""From a config file to a `Problem`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from bayesfit.config.load import config_text, load_config
from bayesfit.config.schema import Config
from bayesfit.errors import located
from bayesfit.files import Files
from bayesfit.model.data import Dataset
from bayesfit.model.parameters import Parameters
from bayesfit.model.problem import Problem, Source
from bayesfit.readers.datasets import read_datasets


def read_problem(path: Path, overrides: Iterable[str] = ()) -> Problem:
    files = Files()
    config = load_config(path, overrides, files)
    with located(path):
        parameters = Parameters(config.coefficients)
        datasets = read_datasets(config, files)
        source = Source(config_text(config), files.hashes, tuple(_notes(config, datasets, parameters)), config.output)
        return Problem.from_datasets(datasets, parameters, settings=config.fit, source=source)


def _notes(config: Config, datasets: list[Dataset], parameters: Parameters) -> Iterator[str]:
    """What the config or the tables hold, and the fit leaves out."""
    operators = {name for dataset in datasets for name in dataset.prediction.names}
    used = operators.union(*(expression.names for expression in parameters.expressions.values()))
    kept = {dataset.name for dataset in datasets}
    for heading, names in {
        "Datasets excluded, or with no point left": [e.name for e in config.data.datasets if e.name not in kept],
        "Fixed or derived, but in no table": [n for n in parameters.coefficients if n not in used],
        "Operators in the tables that are taken as zero": sorted(operators - parameters.coefficients.keys()),
    }.items():
        if names:
            yield f"{heading}: {', '.join(names)}"
