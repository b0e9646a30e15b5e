"""BI-RADS shape and margin words."""

from collections.abc import Mapping

from mammoshape.features.learned import WORDS


def suggested_words(row: Mapping[str, float]) -> dict[str, dict[str, float]]:
    """For `shape` and `margin`, each word's probability, likeliest first.

    A mass may have several words. The result is empty without the `learned` features.
    """
    suggestions = {}
    for kind, words in WORDS.items():
        chances = {word.replace("_", " "): row.get(f"learned_{word}", -1.0) for word in words}
        if all(chance >= 0 for chance in chances.values()):
            suggestions[kind] = dict(sorted(chances.items(), key=lambda item: -item[1]))
    return suggestions
