"""What scikit-learn, XGBoost and LightGBM export gives their own predictions."""

import os

import numpy as np
import onnxruntime
import pytest
import twinfer

if os.environ.get("TWINFER_FULL") != "1":
    pytest.skip("it is for test:full", allow_module_level=True)

import lightgbm
import onnxmltools
import pandas as pd
import xgboost
from onnxmltools.convert.common import data_types as booster_types
from skl2onnx import to_onnx
from skl2onnx.common import data_types
from sklearn import (
    calibration,
    cluster,
    compose,
    datasets,
    decomposition,
    ensemble,
    feature_extraction,
    feature_selection,
    gaussian_process,
    impute,
    linear_model,
    mixture,
    multiclass,
    naive_bayes,
    neighbors,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

pytestmark = pytest.mark.filterwarnings("ignore")

X, Y = datasets.make_classification(400, 8, n_informative=6, n_classes=3, random_state=0)
X = X.astype(np.float32)
TRAIN, TEST = slice(300), slice(300, None)
TARGET = X[:, 0] * X[:, 1] + X[:, 2]
LABELS = {"three": Y, "two": Y % 2, "named": np.array(["ash", "élm", "oak"])[Y]}
GAPPY = np.where(np.random.default_rng(0).random(X.shape) < 0.15, np.nan, X)


def name_of(model):
    return "".join(repr(model).split())[:60]


def run(model, feeds):
    """twinfer's outputs, which must have onnxruntime's types and shapes."""
    ours, theirs = (
        engine.InferenceSession(model.SerializeToString()) for engine in (twinfer, onnxruntime)
    )
    for side in ("get_inputs", "get_outputs"):
        mine, other = ([(x.name, x.type) for x in getattr(each, side)()] for each in (ours, theirs))
        assert mine == other
    outputs = ours.run(None, feeds)
    for mine, other in zip(outputs, theirs.run(None, feeds), strict=True):
        assert (type(mine), np.shape(mine)) == (type(other), np.shape(other))
        assert np.asarray(mine).dtype == np.asarray(other).dtype
    return outputs


def assert_close(actual, expected, error=2e-5):
    expected = expected.toarray() if hasattr(expected, "toarray") else expected
    largest = np.abs(expected).max()
    np.testing.assert_allclose(np.reshape(actual, expected.shape), expected, atol=error * largest)


def assert_classifies(model, rows, outputs):
    labels, scores = outputs
    assert labels.ravel().tolist() == model.predict(rows).tolist()
    if not hasattr(model, "predict_proba"):
        return
    if isinstance(scores, list):
        assert list(scores[0]) == model.classes_.tolist()
        scores = [list(row.values()) for row in scores]
    assert_close(scores, model.predict_proba(rows), 1e-4)


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize(
    "model",
    [
        tree.DecisionTreeClassifier(),
        ensemble.RandomForestClassifier(21),
        ensemble.ExtraTreesClassifier(10, max_depth=5),
        ensemble.GradientBoostingClassifier(n_estimators=10),
        ensemble.AdaBoostClassifier(n_estimators=5),
        ensemble.BaggingClassifier(n_estimators=3),
        linear_model.LogisticRegression(),
        linear_model.RidgeClassifier(),
        linear_model.SGDClassifier("log_loss"),
        svm.LinearSVC(),
        svm.SVC(),
        svm.SVC(probability=True),
        svm.NuSVC(kernel="poly", probability=True),
        svm.SVC(kernel="sigmoid"),
        naive_bayes.GaussianNB(),
        naive_bayes.BernoulliNB(),
        neighbors.KNeighborsClassifier(1),
        multiclass.OneVsRestClassifier(linear_model.LogisticRegression()),
        calibration.CalibratedClassifierCV(linear_model.LogisticRegression(), cv=2),
        make_pipeline(preprocessing.StandardScaler(), neural_network.MLPClassifier(9, max_iter=30)),
    ],
    ids=name_of,
)
def test_classifier(model, labels):
    np.random.seed(0)
    model = clone(model).fit(X[TRAIN], LABELS[labels][TRAIN])
    exported = to_onnx(model, X[:1])
    for rows in (X[TEST], X[-1:]):
        assert_classifies(model, rows, run(exported, {"X": rows}))


@pytest.mark.parametrize(
    "model",
    [
        tree.DecisionTreeRegressor(),
        ensemble.RandomForestRegressor(10),
        ensemble.GradientBoostingRegressor(n_estimators=20),
        ensemble.AdaBoostRegressor(n_estimators=5),
        linear_model.Ridge(),
        linear_model.PoissonRegressor(),
        svm.SVR(),
        svm.NuSVR(kernel="linear"),
        svm.LinearSVR(),
        neighbors.KNeighborsRegressor(),
        gaussian_process.GaussianProcessRegressor(alpha=1.0),
    ],
    ids=name_of,
)
def test_regressor(model):
    np.random.seed(0)
    model = clone(model).fit(X[TRAIN], np.abs(TARGET[TRAIN]))
    assert_close(run(to_onnx(model, X[:1]), {"X": X[TEST]})[0], model.predict(X[TEST]))


@pytest.mark.parametrize(
    "model",
    [
        ensemble.IsolationForest(n_estimators=5, random_state=0),
        svm.OneClassSVM(),
        cluster.KMeans(4, random_state=0),
        mixture.GaussianMixture(3, reg_covar=0.1, random_state=0),
    ],
    ids=name_of,
)
def test_unsupervised(model):
    model = clone(model).fit(X[TRAIN])
    exported = to_onnx(model, X[:1], target_opset={"": 18, "ai.onnx.ml": 3})
    assert run(exported, {"X": X[TEST]})[0].ravel().tolist() == model.predict(X[TEST]).tolist()


@pytest.mark.parametrize(
    "model",
    [
        preprocessing.MinMaxScaler(),
        preprocessing.RobustScaler(),
        preprocessing.Normalizer("l1"),
        preprocessing.Normalizer("l2"),
        preprocessing.Normalizer("max"),
        preprocessing.Binarizer(threshold=0.5),
        preprocessing.KBinsDiscretizer(3, encode="onehot-dense"),
        preprocessing.PolynomialFeatures(),
        feature_selection.SelectKBest(k=3),
        decomposition.PCA(3),
        impute.SimpleImputer(),
    ],
    ids=name_of,
)
def test_transformer(model):
    rows = GAPPY if isinstance(model, impute.SimpleImputer) else X
    model = clone(model).fit(rows[TRAIN], Y[TRAIN])
    assert_close(run(to_onnx(model, X[:1]), {"X": rows[TEST]})[0], model.transform(rows[TEST]))


def test_a_table_of_numbers_and_categories():
    table = pd.DataFrame({"size": GAPPY[:, 0], "wood": LABELS["named"], "grade": Y * 7 % 5})
    table["town"] = np.array(["Bath", "Köln", "York", "Hull"])[np.arange(len(Y)) % 4]
    numbers = make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler())
    columns = compose.make_column_transformer(
        (numbers, ["size"]),
        (preprocessing.OneHotEncoder(handle_unknown="ignore"), ["wood", "town"]),
        (preprocessing.OneHotEncoder(), ["grade"]),
        (preprocessing.OrdinalEncoder(), ["wood"]),
    )
    model = make_pipeline(columns, linear_model.LogisticRegression())
    model.fit(table[TRAIN], X[TRAIN, 0] > Y[TRAIN] - 1)
    types = [
        ("size", data_types.FloatTensorType([None, 1])),
        ("wood", data_types.StringTensorType([None, 1])),
        ("grade", data_types.Int64TensorType([None, 1])),
        ("town", data_types.StringTensorType([None, 1])),
    ]
    rows = table[TEST].replace("Hull", "Ely")
    feeds = {name: rows[[name]].to_numpy() for name in rows}
    assert_classifies(model, rows, run(to_onnx(model, initial_types=types), feeds))


@pytest.mark.parametrize(
    "vectorizer",
    [
        feature_extraction.text.CountVectorizer(),
        feature_extraction.text.TfidfVectorizer(ngram_range=(1, 3)),
        feature_extraction.text.TfidfVectorizer(stop_words=["the"], binary=True),
    ],
    ids=name_of,
)
def test_text(vectorizer):
    words = ["The", "cat", "sat,", "on", "mat.", "DOG", "ran", "far_off", "42"]
    random = np.random.default_rng(1)
    texts = np.array([" ".join(random.choice(words, random.integers(1, 12))) for _ in Y], object)
    model = make_pipeline(clone(vectorizer), naive_bayes.MultinomialNB())
    model.fit(texts[TRAIN], LABELS["named"][TRAIN])
    types = [("X", data_types.StringTensorType([None]))]
    exported = to_onnx(model, initial_types=types, options={id(model[0]): {"locale": "C.UTF-8"}})
    assert_classifies(model, texts[TEST], run(exported, {"X": texts[TEST]}))


def test_a_dict_of_features():
    model = feature_extraction.DictVectorizer().fit([{"a": 1.0, "b": 2.0}, {"c": 3.0}])
    kind = data_types.DictionaryType(
        data_types.StringTensorType([]), data_types.FloatTensorType([])
    )
    row = {"c": 0.5, "unknown": 9.0, "a": -2.0}
    assert_close(
        run(to_onnx(model, initial_types=[("X", kind)]), {"X": row})[0], model.transform([row])
    )


def exported_booster(model):
    is_xgboost = isinstance(model, xgboost.XGBModel)
    convert = onnxmltools.convert_xgboost if is_xgboost else onnxmltools.convert_lightgbm
    return convert(model, initial_types=[("X", booster_types.FloatTensorType([None, X.shape[1]]))])


@pytest.mark.parametrize("labels", ["two", "three"])
@pytest.mark.parametrize(
    "model",
    [xgboost.XGBClassifier(n_estimators=20), lightgbm.LGBMClassifier(n_estimators=20, verbose=-1)],
    ids=lambda model: type(model).__name__,
)
def test_boosted_classifier_with_missing_values(model, labels):
    model = clone(model).set_params(n_jobs=1).fit(GAPPY[TRAIN], LABELS[labels][TRAIN])
    assert_classifies(model, GAPPY[TEST], run(exported_booster(model), {"X": GAPPY[TEST]}))


def test_boosted_regressors_with_categories():
    rows = GAPPY.copy()
    rows[:, 3] = np.arange(len(Y)) * 7 % 12
    target = TARGET + 5 * np.isin(rows[:, 3], [1, 4, 5, 9])
    light = lightgbm.LGBMRegressor(n_jobs=1, verbose=-1, min_data_per_group=5, cat_smooth=1)
    for model in (
        xgboost.XGBRegressor(n_estimators=30, n_jobs=1).fit(rows[TRAIN], target[TRAIN]),
        light.fit(rows[TRAIN], target[TRAIN], categorical_feature=[3]),
    ):
        assert_close(run(exported_booster(model), {"X": rows[TEST]})[0], model.predict(rows[TEST]))
