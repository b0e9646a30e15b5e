"""The classifiers on offer, as scikit-learn pipelines."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from mammoshape.errors import choose

# The paper gives no settings for its KNN and MLP. Clipping and city-block distances limit the say
# of one feature that lies outside the training range.
CLASSIFIERS: dict[str, Callable[[], list[BaseEstimator]]] = {
    "knn": lambda: [StandardScaler(), KNeighborsClassifier(n_neighbors=7, metric="manhattan")],
    "mlp": lambda: [
        MinMaxScaler((-1, 1), clip=True),
        MLPClassifier((16,), "tanh", solver="lbfgs", alpha=2.5, max_iter=5000, random_state=0),
    ],
    "logistic": lambda: [StandardScaler(), LogisticRegression(alpha=10, max_iter=2000)],
    "lda": lambda: [StandardScaler(), LinearDiscriminantAnalysis("lsqr", shrinkage="auto")],
    "svm": lambda: [StandardScaler(), CalibratedClassifierCV(SVC(), cv=3, ensemble=False)],
    "boosting": lambda: [
        GradientBoostingClassifier(learning_rate=0.05, max_depth=2, subsample=0.7, random_state=0)
    ],
}
# The setting that tuning chooses, and the values that it tries.
TUNED: dict[str, tuple[str, tuple[object, ...]]] = {
    "knn": ("n_neighbors", (5, 11, 21)),
    "mlp": ("alpha", (0.5, 2.5, 10)),
    "logistic": ("alpha", (0.1, 1, 10, 100)),
    "lda": ("shrinkage", ("auto", 0.5, 0.9)),
    "svm": ("estimator__C", (0.1, 1, 10)),
    "boosting": ("max_depth", (1, 2, 3)),
}


def make_classifier(name: str) -> Pipeline:
    """Missing values become the training median, then the features are scaled and classified."""
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    return make_pipeline(imputer, *choose("classifier", name, CLASSIFIERS)())


@contextmanager
def one_thread() -> Iterator[None]:
    """On tables this small, NumPy's and SciPy's thread pools fight, and slow a fit tenfold."""
    with threadpool_limits(1):
        yield
