"""The classifiers on offer, as scikit-learn pipelines."""

from collections.abc import Callable

from sklearn.base import BaseEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from mammoshape.errors import choose

# The paper gives no settings for its KNN and MLP. These are conventional, and not tuned.
CLASSIFIERS: dict[str, Callable[[], BaseEstimator]] = {
    "knn": lambda: KNeighborsClassifier(n_neighbors=7),
    "mlp": lambda: MLPClassifier(
        (16,), activation="tanh", solver="lbfgs", alpha=3.0, max_iter=2000, random_state=0
    ),
    "logistic": lambda: LogisticRegression(C=0.1, max_iter=2000),
}


def make_classifier(name: str) -> Pipeline:
    """Missing values become the training median, and every feature is standardised."""
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    return make_pipeline(imputer, StandardScaler(), choose("classifier", name, CLASSIFIERS)())
