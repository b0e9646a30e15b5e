"""Searching a whole mammogram for masses."""

import functools
import hashlib
from dataclasses import dataclass
from os import PathLike

import numpy as np
from scipy.special import expit

from mammoshape.arguments import AnyImage, as_image
from mammoshape.checks import checked_threshold
from mammoshape.detection.breast import at_likely_sizes, breast_in
from mammoshape.detection.peaks import Candidate, candidates
from mammoshape.detection.second_look import has_second_look, reconsidered
from mammoshape.mammogram import Mammogram, Spacing
from mammoshape.mass import Box
from mammoshape.modelfile import BUNDLED, NetworkFile, bundled_sha256
from mammoshape.prompts import Detection
from mammoshape.segmentation import MIN_SIDE
from mammoshape.segmentation.segmenters import USUAL_SLACK

NOTHING_FOUND = (
    "The search marked nothing. That does not make the image normal: it misses some masses, "
    "and does not look for calcifications or anything else."
)
_BUNDLED = "auto"
_WITHOUT_A_CARD = 0.5  # the threshold


@dataclass(frozen=True)
class Detector:
    """Its card's `constants` hold its threshold, and how the second look counts."""

    file: NetworkFile
    name: str

    def __reduce__(self) -> tuple[object, ...]:
        """A worker has the bundled one already, and need not get it with every task."""
        return (_bundled, ()) if self.is_bundled else (Detector, (self.file, self.name))

    @property
    def is_bundled(self) -> bool:
        return self.file.path == BUNDLED / "detector.onnx" and self.name == _BUNDLED

    @property
    def threshold(self) -> float:
        return self.file.constants.get("threshold", _WITHOUT_A_CARD)

    @property
    def sha256(self) -> str:
        """Of all that its results depend on."""
        second = bundled_sha256("segmenter") if has_second_look(self.file.constants) else ""
        return hashlib.sha256(self.file.content + second.encode()).hexdigest()

    @property
    def training_fingerprints(self) -> tuple[str, ...]:
        return self.file.fingerprints

    def search(self, image: Mammogram) -> list[Detection]:
        """Every candidate, best first. A crop counts at the size that gives the surest one."""
        if min(image.pixels.shape) < MIN_SIDE:
            return []
        attempts = [found for sized in at_likely_sizes(image) if (found := self._candidates(sized))]
        best = max(attempts, key=lambda found: found[0].logit, default=[])
        return [as_detection(candidate, image) for candidate in best]

    def _candidates(self, image: Mammogram) -> list[Candidate]:
        if (breast := breast_in(image)) is None:
            return []
        return reconsidered(image, candidates(breast, self.file.run), self.file.constants)


type AnyDetector = Detector | str | PathLike[str]


def as_detector(detector: AnyDetector) -> Detector:
    if isinstance(detector, Detector):
        return detector
    if str(detector).strip().lower() == _BUNDLED:
        return _bundled()
    file = NetworkFile.named("detector", detector, [_BUNDLED])
    return Detector(file, file.path.name)


@functools.cache
def _bundled() -> Detector:
    return Detector(NetworkFile.read(BUNDLED / "detector.onnx"), _BUNDLED)


def as_threshold(threshold: float | None, detector: Detector) -> float:
    return detector.threshold if threshold is None else checked_threshold(threshold)


def detect(
    image: AnyImage,
    spacing: float | Spacing | None = None,
    threshold: float | None = None,
    *,
    detector: AnyDetector = "auto",
) -> list[Detection]:
    """Search a whole mammogram for masses. See docs/detection.md for how many it finds.

    Parameters
    ----------
    image : Mammogram, array or path
        The image. An array is 2D, with dense tissue bright.
    spacing : float or (float, float), optional
        The pixel size in mm, as one number or (row, column). By default the image's.
        Without one, a whole breast is taken to be 250 mm along the image's longer side, and a
        crop is searched as 100 and as 40 mm.
    threshold : float, optional
        The least `p_mass` to report. The default leaves under one mark on an average normal
        image, and 0 gives every candidate.
    detector : str or path, default "auto"
        The bundled detector, or an ONNX file as docs/networks.md describes.

    Returns
    -------
    list of Detection
        Each has a `box` and `p_mass`, and the best comes first. An empty list does not mean
        that the image is normal.

    Examples
    --------
    >>> import mammoshape as ms
    >>> sample = ms.synthetic_mammogram()
    >>> found = ms.detect(sample.image)
    >>> [sum(box.holds(*each.box.centre) for each in found) for box in sample.boxes.values()]
    [1, 1, 1]
    """
    detector = as_detector(detector)
    least = as_threshold(threshold, detector)
    found = detector.search(as_image(image).with_spacing(spacing))
    return [each for each in found if each.p_mass >= least]


def as_detection(candidate: Candidate, image: Mammogram) -> Detection:
    shape = image.pixels.shape
    centre = candidate.centre.clip(MIN_SIDE / 2, np.subtract(shape, MIN_SIDE / 2))
    half = np.maximum(candidate.size * (0.5 + USUAL_SLACK[0]), MIN_SIDE / 2)
    # At the image's edge the box shrinks on both sides, so that its centre stays on the mass.
    half = np.minimum(half, np.minimum(centre, shape - centre))
    return Detection(
        Box(*(centre - half)[::-1], *(centre + half)[::-1]), float(expit(candidate.logit))
    )
