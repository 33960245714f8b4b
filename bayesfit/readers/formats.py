"""The earlier way to read a dataset, until its users have moved to `readers.dataset`."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayesfit.readers import dataset
from bayesfit.readers.parsing import CSV, MEASUREMENT_KEYS
from bayesfit.readers.parts import Measurement

__all__ = ["CSV", "MEASUREMENT_KEYS", "Reader"]


class Reader(dataset.Reader):
    def read(self) -> Any:
        super().read()
        own, theory = self.measurement, self.theory
        statistical, rows, covariance = np.zeros(len(own.values)), [], None
        for part in own.uncertainties:
            prefix = "THEORY" if part.origin == "theory" else ""
            if part.matrix is not None:
                covariance = part.matrix
            elif part.shifts is not None:
                rows += [(part.name if part.shared else f"{prefix}CORR", row, part) for row in part.shifts]
            elif part.origin == "statistical":
                statistical = np.sqrt(statistical**2 + part.variances)
            else:
                rows.append((f"{prefix}UNCORR", part.sigmas, part))
        measurement = Measurement(
            own.values,
            statistical,
            np.reshape([row for _, row, _ in rows], (-1, len(own.values))),
            [name for name, _, _ in rows],
            np.array([part.multiplicative for _, _, part in rows], dtype=bool),
            covariance,
            own.keys,
            own.bins,
            sm_errors=own.sm_errors,
            luminosity=own.luminosity,
            notes=own.notes,
        )
        table = replace(theory.table, covariance=theory.covariance, uncertainties=())
        return measurement, replace(theory, table=table)
