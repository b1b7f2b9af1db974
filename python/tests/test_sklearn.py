import numpy
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import unbend
from unbend.sklearn import EXPECTED_FAILED_CHECKS, BoxCoxRegressor


@parametrize_with_checks(
    [BoxCoxRegressor(), BoxCoxRegressor(family="yeojohnson")], expected_failed_checks=lambda _: EXPECTED_FAILED_CHECKS
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.fixture
def whole(frame):
    return frame.dropna()


@pytest.mark.parametrize("prediction", ["median", "mean"])
def test_it_is_the_formulas_model(whole, prediction):
    X = whole[["x", "z"]]
    estimator = BoxCoxRegressor(prediction=prediction).fit(X, whole.y, sample_weight=whole.w)
    model = unbend.fit("boxcox(y) ~ x + z", whole, weights="w", level=0.8)
    want = model.predict(X.assign(w=whole.w.mean()))
    assert estimator.lambda_ == model.lambda_.estimate
    assert estimator.predict(X) == pytest.approx(want[prediction].to_numpy())
    assert estimator.predict_interval(X, 0.8) == pytest.approx(want[["pi_low", "pi_high"]].to_numpy())


def test_a_row_of_weight_zero_is_as_good_as_absent(whole):
    X, kept = whole[["x", "z"]], whole.z > 5
    weighted = BoxCoxRegressor().fit(X, whole.y, sample_weight=whole.w * kept)
    without = BoxCoxRegressor().fit(X[kept], whole.y[kept], sample_weight=whole.w[kept])
    assert weighted.predict_interval(X) == pytest.approx(without.predict_interval(X))


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_power_zero_is_least_squares_on_logs(whole, fit_intercept):
    X = whole[["x", "z"]]
    got = BoxCoxRegressor(0, fit_intercept=fit_intercept).fit(X, whole.y)
    want = LinearRegression(fit_intercept=fit_intercept).fit(X, numpy.log(whole.y))
    assert [got.intercept_, *got.coef_] == pytest.approx([want.intercept_, *want.coef_])


def test_cross_validation_in_a_pipeline_prefers_the_true_power(whole):
    X = whole[["x", "z"]].assign(c=whole.g == "c")
    pipeline = make_pipeline(StandardScaler(), unbend.sklearn.BoxCoxRegressor())
    search = GridSearchCV(pipeline, {"boxcoxregressor__power": [-0.5, 0.5, 1.5]}).fit(X, whole.y)
    assert search.best_params_ == {"boxcoxregressor__power": 0.5}
