"""Box-Cox regression as a scikit-learn estimator, for pipelines and cross-validation."""

from __future__ import annotations

from typing import Any

import numpy
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from . import _native
from ._model import Model
from ._verbs import fit

__all__ = ["EXPECTED_FAILED_CHECKS", "BoxCoxRegressor"]

#: scikit-learn's estimator checks that cannot apply, and why, in the form that `check_estimator` takes.
EXPECTED_FAILED_CHECKS = {
    "check_sample_weight_equivalence_on_dense_data": (
        "The weights are precisions, not counts: a row of weight 2 has half the variance, and enters the likelihood "
        "of lambda once. The check also has more columns than rows, which leaves nothing to estimate lambda from."
    ),
}


class BoxCoxRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Linear regression on a power of the target, which is chosen by maximum likelihood given the model.

    `TransformedTargetRegressor` with `PowerTransformer` chooses the power from the target alone; this chooses the one
    under which the linear model fits best.

    Args:
        power: Lambda, or None to estimate it.
        family: "boxcox" for a positive target, or "yeojohnson" for any.
        prediction: "median" for the back-transformed fit, or "mean" for Duan's smearing estimate.
        fit_intercept: Whether the model has a constant.

    Attributes:
        lambda_: The power of the target.
        coef_: The coefficients, on the transformed scale. That of a column which depends on earlier ones is 0.
        intercept_: The constant, on the transformed scale.
        model_: The `unbend.Model`, without its rows. It calls the columns x0, x1, ... and the target y.
    """

    def __init__(
        self,
        power: float | None = None,
        *,
        family: str = "boxcox",
        prediction: str = "median",
        fit_intercept: bool = True,
    ):
        self.power = power
        self.family = family
        self.prediction = prediction
        self.fit_intercept = fit_intercept

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family == "boxcox"
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> BoxCoxRegressor:
        """Estimate the power and the coefficients. `sample_weight` holds precision weights."""
        for name, allowed in ("family", ("boxcox", "yeojohnson")), ("prediction", ("median", "mean")):
            if getattr(self, name) not in allowed:
                raise ValueError(f"{name} must be one of {allowed}, not {getattr(self, name)!r}")
        X, y = validate_data(self, X, y, dtype=numpy.float64, order="F", y_numeric=True, ensure_min_samples=2)
        columns = _columns(X) | {"y": y}
        if sample_weight is not None:
            columns["weight"] = _check_sample_weight(sample_weight, X, ensure_non_negative=True)
            if not columns["weight"].any():
                raise ValueError("every sample weight is zero")
        # A row of weight 0 is not fitted, so it says nothing of a new row's weight.
        self._new_weight = None if sample_weight is None else float(columns["weight"][columns["weight"] > 0].mean())
        power = "" if self.power is None else f", {float(self.power)!r}"
        formula = f"{self.family}(y{power}) ~ {'.' if self.fit_intercept else '0 + .'}"
        fitted = fit(formula, columns, weights=None if sample_weight is None else "weight")
        # The saved form does not keep the training rows alive.
        self.model_ = Model(_native.Model.from_json(fitted._native.to_json()))
        estimates = [estimate or 0.0 for estimate in self.model_.coefficients.estimate]
        self.intercept_ = estimates.pop(0) if self.fit_intercept else 0.0
        self.coef_ = numpy.array(estimates)
        estimated = self.model_.lambda_
        self.lambda_ = self.power if estimated is None else estimated.estimate
        return self

    def predict(self, X: Any) -> Any:
        """The target in its original units. It is NaN where the fit leaves the range of the transformation."""
        return self._predictions(X)[self.prediction]

    def predict_interval(self, X: Any, level: float = 0.95) -> Any:
        """The low and the high end of each row's prediction interval, as two columns. An unbounded end is NaN."""
        predictions = self._predictions(X, level)
        return numpy.column_stack([predictions["pi_low"], predictions["pi_high"]])

    def _predictions(self, X: Any, level: float = 0.95) -> Any:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=numpy.float64, order="F", reset=False)
        # scikit-learn has no way to give a new row's weight, so each has the mean of the fitted ones.
        weights = {} if self._new_weight is None else {"weight": numpy.full(len(X), self._new_weight)}
        return self.model_.at_level(level).predict(_columns(X) | weights)


def _columns(X: Any) -> dict[str, Any]:
    return {f"x{index}": column for index, column in enumerate(X.T)}
