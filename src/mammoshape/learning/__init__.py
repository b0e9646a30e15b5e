"""Training classifiers and measuring how good they are."""

CLASSIFIER_NAMES = ("knn", "mlp", "logistic", "lda", "svm", "boosting")
