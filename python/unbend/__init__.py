"""Transformed linear regression: find the scales on which a linear model holds, and answer in the original units.

model = unbend.fit("boxcox(y) ~ x + g", data)
model.lambda_.estimate, model.coefficients, model.check()
model.predict(new), model.effects(times={"x": 2})
"""

from typing import TYPE_CHECKING

from ._errors import UnbendError
from ._model import Model
from ._native import VERSION as __version__
from ._page import Plot, Report
from ._records import Record, Table
from ._results import Calibration, Check, Comparison, Effects, Fit, Means, Predictions, Profile, Residuals, Result
from ._verbs import Advice, advise, compare, fit, load

if TYPE_CHECKING:
    from . import sklearn as sklearn

__all__ = [
    "Advice",
    "Calibration",
    "Check",
    "Comparison",
    "Effects",
    "Fit",
    "Means",
    "Model",
    "Plot",
    "Predictions",
    "Profile",
    "Record",
    "Report",
    "Residuals",
    "Result",
    "Table",
    "UnbendError",
    "__version__",
    "advise",
    "compare",
    "fit",
    "load",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import `unbend.sklearn` on first use, since it needs scikit-learn."""
        if name != "sklearn":
            raise AttributeError(f"module 'unbend' has no attribute {name!r}")
        import importlib

        return importlib.import_module("unbend.sklearn")
