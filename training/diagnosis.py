"""Train the diagnosis network on pathology, BI-RADS words, and what is not a mass.

python training/diagnosis.py MANIFEST... --detector FILE --out FOLDER [--crops MANIFEST...]

The folder gets a network for each fold, which has not seen that fold's patients. The bundled
segmenter draws the outlines. Rows of several manifests with one id are copies of one mass.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import anatomy
import backbones
import commands
import fitting
import numpy as np
import torch
from films import FOLDS, Film, fold_of, read_crops, read_films
from scenes import Aim, Scenes
from skimage.measure import regionprops
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from mammoshape.exam.mark import Mark
from mammoshape.features import learned
from mammoshape.mammogram import Array
from mammoshape.modelfile import NetworkCard, bundled_network, read_model
from mammoshape.segmentation.glance import Place
from mammoshape.segmentation.segmenters import USUAL_SLACK
from mammoshape.segmentation.settling import place_of, settled

# The network's outputs are its features, then two that only help it learn.
LIKENESS = len(learned.FEATURES) - 1
_OUTPUTS = len(learned.FEATURES) + 2
_LABELLED, _UNLABELLED, _OTHERS = 28, 2, 3  # in a batch
_SIDE_TASKS = 1 / 3
_CONVEX, _ROUND = 0.97, 0.85  # the least solidity, and the least ratio of the axes
_NOT_MALIGNANT = 0.3  # how much it counts that a place without a mass is no cancer
_REFERENCE_SHARE = 0.4  # users also bring traced outlines
_EARLY_SHARE, _EARLY_SIDE = 0.55, 80  # the first steps see smaller squares, at half the cost


@dataclass
class Lesson:
    """One mass. Each copy is a film with two places: of the given outline, and of ours."""

    fold: int
    targets: Array
    copies: list[tuple[Film, Place, Place]] = field(default_factory=list)


def targets_of(mark: Mark) -> Array:
    """NaN where the radiologists recorded nothing."""
    words: list[float] = []
    for kind, kind_words in learned.WORDS.items():
        said = mark.cells.get(f"birads_{kind}")
        words += [word.upper() in said.split("-") if said else np.nan for word in kind_words]
    malignant = mark.label == "malignant" if mark.label else np.nan
    category = mark.cells.get("birads_assessment")
    suspicion = (int(category) == 5, int(category) >= 4) if category else (np.nan, np.nan)
    return np.float32([malignant, *words, 1, *suspicion])


def targets_of_outline(mask: Array) -> Array:
    """A convex mass is round or oval. In CBIS-DDSM, most sharp masses are called lobulated."""
    (region,) = regionprops(mask.view(np.uint8))
    known = {"round": False, "oval": False}
    if region.solidity > _CONVEX:
        is_round = region.axis_minor_length > _ROUND * region.axis_major_length
        known = dict.fromkeys(learned.WORDS["shape"], False)
        known["round" if is_round else "oval"] = True
    words = [known.get(word, np.nan) for words in learned.WORDS.values() for word in words]
    return np.float32([np.nan, *words, 1, np.nan, np.nan])


def lessons_in(films: Sequence[Film]) -> list[Lesson]:
    lessons: dict[str, Lesson] = {}
    places: dict[tuple[object, str], Place] = {}
    for film in films:
        for region in film.masses:
            mark, key = region.mark, (film.view.file, region.mark.id)
            lesson = lessons.setdefault(mark.id, Lesson(fold_of(film.view), targets_of(mark)))
            if key not in places:
                box = region.mass.box.loosened(USUAL_SLACK).clipped(film.grey.shape)
                places[key] = place_of(
                    settled(film.image, box, box, bundled_network("segmenter").graph), box, 1
                )
            given = Place.of_mass(region.mass, 1) if region.outlined else places[key]
            lesson.copies.append((film, given, places[key]))
    return list(lessons.values())


class DiagnosisExamples:
    def __init__(self, scenes: Scenes, lessons: Sequence[Lesson]) -> None:
        self.scenes, self.random, self.side = scenes, scenes.random, learned.SIDE
        self.labelled = [each for each in lessons if not np.isnan(each.targets[0])]
        self.unlabelled = [each for each in lessons if np.isnan(each.targets[0])]

    def aim(self) -> Aim:
        extent = learned.EXTENT * np.exp(self.random.normal(0, 0.08))
        return Aim(self.side, extent, self.random.normal(0, 0.04, 2))

    def mass(self, lesson: Lesson) -> Array:
        film, given, ours = self.scenes.pick(lesson.copies)
        place, aim = given if self.random.random() < _REFERENCE_SHARE else ours, self.aim()
        return self._seen(aim.cut(film.grey, place.centre, place.across), aim)

    def any_mass(self) -> tuple[Array, Array]:
        """Of unknown pathology, with its targets: from another system, or generated."""
        if self.unlabelled and self.random.random() < 0.25:
            lesson = self.scenes.pick(self.unlabelled)
            return self.mass(lesson), lesson.targets
        aim = self.aim()
        image, cover = self.scenes.generated_mass(aim)
        return self._seen(image, aim), targets_of_outline(cover > 0.5)

    def other(self) -> Array:
        """A place without a mass. Never a calcification or a label, which dense masses resemble."""
        while True:
            aim = self.aim()
            image, kind = self.scenes.no_mass(aim, hard=0.25)
            if kind not in (anatomy.CALCIFICATION, anatomy.LABEL):
                return self._seen(image, aim)

    def _seen(self, image: Array, aim: Aim) -> Array:
        return learned.as_input(self.scenes.finished(image, image, aim, coarse=0.42)[0])


def train(examples: DiagnosisExamples, steps: int) -> backbones.Pair:
    random, lessons = examples.random, examples.labelled
    members = [backbones.resnet(_OUTPUTS), backbones.efficientnet(_OUTPUTS)]
    rounds = range(steps * _LABELLED // len(lessons) + 1)
    order = np.concatenate([random.permutation(len(lessons)) for _ in rounds])
    other = np.full(_OUTPUTS, np.nan, np.float32)
    other[LIKENESS], other[0] = 0, 0
    weights = torch.tensor([1] + [_SIDE_TASKS] * (_OUTPUTS - 1))
    weights = weights.repeat(_LABELLED + _UNLABELLED + _OTHERS, 1)
    weights[-_OTHERS:, 0] = _NOT_MALIGNANT

    def loss_at(step: int) -> Tensor:
        examples.side = _EARLY_SIDE if step < _EARLY_SHARE * steps else learned.SIDE
        chosen = [lessons[i] for i in order[step * _LABELLED : (step + 1) * _LABELLED]]
        batch = [(examples.mass(lesson), lesson.targets) for lesson in chosen]
        batch += [examples.any_mass() for _ in range(_UNLABELLED)]
        batch += [(examples.other(), other) for _ in range(_OTHERS)]
        images, rows = zip(*batch, strict=True)
        inputs, targets = fitting.as_batch(images), torch.tensor(np.array(rows))
        with fitting.fast_precision():
            answers = [member(inputs).float().mean((2, 3)) for member in members]
        losses = sum(cross_entropy(x, targets.nan_to_num(), reduction="none") for x in answers)
        return (losses * ~targets.isnan() * weights).mean(0).sum()

    fitting.fit(nn.ModuleList(members), loss_at, steps, rate=2.5e-3)
    return backbones.Pair(members, len(learned.FEATURES))


def main() -> None:
    parser = commands.parser(__doc__, steps=640, crops=True, detector=True)
    parser.add_argument("--folds", type=int, nargs="*", default=range(FOLDS))
    arguments = parser.parse_args()
    folder, random = arguments.out, fitting.start(arguments.seed)
    films, crops = read_films(arguments.manifests), read_crops(arguments.crops)
    lessons = lessons_in(crops + films)
    scenes = Scenes(films, read_model(arguments.detector, NetworkCard)[0], random)
    for fold in arguments.folds:
        kept = [film for film in films + crops if fold_of(film.view) != fold]
        own = scenes.only(kept, fitting.start(arguments.seed))
        network = train(
            DiagnosisExamples(own, [x for x in lessons if x.fold != fold]), arguments.steps
        )
        model = fitting.to_onnx(network, torch.zeros(4, 1, learned.SIDE, learned.SIDE), ["maps"])
        arguments.out = folder / f"fold-{fold}.onnx"
        started_from = backbones.RESNET, backbones.EFFICIENTNET
        commands.save(fitting.halved(model), "network", kept, arguments, *started_from)


if __name__ == "__main__":
    main()
