"""The classifiers on offer, as scikit-learn pipelines."""

from collections.abc import Callable

from sklearn.base import BaseEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler

from mammoshape.errors import choose

# The paper gives no settings for its KNN and MLP. Ranks and city-block distances keep one extreme
# feature from outweighing the rest, which otherwise makes a deep, regular star look benign.
CLASSIFIERS: dict[str, Callable[[], list[BaseEstimator]]] = {
    "knn": lambda: [StandardScaler(), KNeighborsClassifier(n_neighbors=7, metric="manhattan")],
    "mlp": lambda: [
        QuantileTransformer(n_quantiles=8, subsample=None),
        MLPClassifier((16,), "tanh", solver="lbfgs", alpha=2.0, max_iter=5000, random_state=0),
    ],
    "logistic": lambda: [StandardScaler(), LogisticRegression(C=0.1, max_iter=2000)],
}


def make_classifier(name: str) -> Pipeline:
    """Missing values become the training median, then the features are scaled and classified."""
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    return make_pipeline(imputer, *choose("classifier", name, CLASSIFIERS)())
