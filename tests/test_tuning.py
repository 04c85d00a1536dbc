import numpy as np
import pytest

import gdspark
from tests.arrays import Arrays, plain_descent, regression
from tests.frames import executions, from_arrays


def test_a_sweep_judges_each_rate_from_one_scan(spark):
    x, y = regression(1, 50, 2)
    df, names = from_arrays(spark, x, y)
    with executions(spark) as ran:
        sweep = gdspark.sweep(df, "y", names, [1e-5, 0.1, 10], momenta=[0, 0.5], max_iterations=500)
    assert len(ran) == 1
    assert [trial.verdict for trial in sweep.trials] == ["too slow", "good", "diverging"] * 2
    assert (sweep.recommended.learning_rate, sweep.recommended.momentum) == (0.1, 0.5)
    history = sweep.recommended.history
    np.testing.assert_allclose(history.costs, plain_descent(x, y, 0.1, history.iterations, 0.5)[1])
    assert len(sweep.plot_cost().lines) >= 6


def test_a_sweep_with_no_rates_brackets_the_stable_one(spark):
    x, y = regression(1, 50, 1)
    df, names = from_arrays(spark, x * 1000, y)
    *stable, last = gdspark.sweep(df, "y", names, max_iterations=50).trials
    assert stable[-1].learning_rate < last.history.stable_rate <= last.learning_rate


def test_cross_validation_equals_refitting_on_the_rows(spark):
    x, y = regression(2, 60, 4, noise=3)
    fold = np.arange(60) % 3
    df, names = from_arrays(spark, x, y, fold=fold.tolist())
    with executions(spark) as ran:
        result = gdspark.cross_validate(df, "y", names, l1=[0, 0.3, 9], l2=[0, 0.5], folds="fold")
    assert len(ran) == 1
    for candidate in result.candidates:
        for k, rmse in enumerate(candidate.fold_rmse):
            fit = Arrays(x[fold != k], y[fold != k]).fit(l1=candidate.l1, l2=candidate.l2)
            residuals = (fit.intercept + x @ fit.theta[1:] - y)[fold == k]
            assert rmse == pytest.approx(np.sqrt(np.mean(residuals**2)), rel=1e-9)
    assert result.best.rmse == min(candidate.rmse for candidate in result.candidates)
    best = Arrays(x, y).fit(l1=result.best.l1, l2=result.best.l2)
    np.testing.assert_allclose(result.model.theta, best.theta, rtol=1e-9)


def test_folds_depend_on_the_seed_and_not_on_the_features_or_a_shuffles_order(spark):
    df, names = from_arrays(spark, *regression(2, 60, 2))

    def scores(df, features=names, seed=0):
        # So strong a lasso keeps no feature, which leaves only the folds to differ.
        return gdspark.cross_validate(df, "y", features, l1=1e6, folds=4, seed=seed).best.fold_rmse

    first = scores(df)
    assert len(first) == 4
    assert scores(df, names[:1]) == pytest.approx(first)
    assert scores(df, seed=1) != pytest.approx(first)
    one, other = (df.repartition(2, "y").sortWithinPartitions(name) for name in names)
    assert scores(one) == pytest.approx(scores(other))


def test_a_diverging_fold_is_never_ranked(spark):
    df, names = from_arrays(spark, *regression(2, 60, 2))
    with pytest.raises(gdspark.DivergenceError):
        gdspark.cross_validate(df, "y", names, l2=[0, 1e3], learning_rate=0.1)
