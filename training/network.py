"""Fitting the diagnosis network on pathology, BI-RADS words, and what is not a mass."""

from collections.abc import Sequence
from dataclasses import dataclass

import backbones
import numpy as np
import recipe
import skimage.color
import skimage.data
import torch
from generated import log_uniform
from numpy.random import Generator
from outline_examples import Examples
from scanners import rescanned, turned
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from mammoshape.exam.mark import Mark
from mammoshape.features import learned
from mammoshape.mammogram import Array
from mammoshape.mass import Mass

# The network's outputs are its features, then two that only help it learn.
LIKENESS = len(learned.FEATURES) - 1
_OUTPUTS = len(learned.FEATURES) + 2
_MASSES, _OTHERS = 30, 2  # in a batch
_LEARNING_RATES = (2e-3, 3e-3)
_SIDE_TASKS = 1 / 3
# Public-domain and CC0 pictures in scikit-image. The others stay unseen, for the tests.
_PHOTOGRAPHS = (
    "chelsea",
    "coffee",
    "rocket",
    "brick",
    "grass",
    "gravel",
    "text",
    "immunohistochemistry",
)


@dataclass(frozen=True)
class Lesson:
    """Copies of one mass as (image, mask)."""

    copies: list[tuple[Array, Array]]
    targets: Array


def targets_of(mark: Mark) -> Array:
    """NaN where the radiologists recorded nothing."""
    words = [
        word.upper() in text.split("-") if (text := mark.cells.get(f"birads_{kind}")) else np.nan
        for kind, kind_words in learned.WORDS.items()
        for word in kind_words
    ]
    category = int(mark.cells.get("birads_assessment") or 0)
    return np.float32([mark.label == "malignant", *words, 1, category == 5, category >= 4])


def _seen(image: Array, mask: Array, random: Generator) -> Array:
    image, mask = turned(image, mask, random)
    if random.random() < 0.7:
        image, mask = rescanned(image, mask, random, coarse=0.25)
    centre, extent = learned.field_of_view(Mass.from_mask(mask >= min(0.5, mask.max())), (1, 1))
    centre += random.normal(0, 0.025, 2) * extent
    return learned.network_input(image, centre, extent * np.exp(random.normal(0, 0.09)))


def _not_a_mass(empties: Examples, photographs: list[Array], random: Generator) -> Array:
    image, mask = empties.empty()
    if random.random() < 0.5:
        return _seen(image, mask, random)
    photograph = np.rot90(photographs[random.integers(len(photographs))], random.integers(4))
    centre = random.uniform(0.15, 0.85, 2) * photograph.shape
    tone = random.choice([-1, 1]) * photograph ** log_uniform(random, 0.6, 1.6)
    return learned.network_input(tone, centre, np.full(2, log_uniform(random, 50, 400)))


def fit(lessons: Sequence[Lesson], epochs: int) -> backbones.Pair:
    recipe.use_one_thread()
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    empties = Examples([lesson.copies[0] for lesson in lessons], random, pool=600)
    pictures = (skimage.img_as_float32(getattr(skimage.data, name)()) for name in _PHOTOGRAPHS)
    photographs = [skimage.color.rgb2gray(p) if p.ndim == 3 else p for p in pictures]
    other = np.where(np.arange(_OUTPUTS) == LIKENESS, 0, np.nan)
    weights = torch.tensor([1] + [_SIDE_TASKS] * (_OUTPUTS - 1))

    members = [backbones.resnet(_OUTPUTS), backbones.efficientnet(_OUTPUTS)]
    pair = backbones.Pair(members, len(learned.FEATURES)).to(memory_format=torch.channels_last)
    order = np.concatenate([random.permutation(len(lessons)) for _ in range(epochs)])
    batches = order[: len(order) // _MASSES * _MASSES].reshape(-1, _MASSES)
    groups = [{"params": member.parameters()} for member in members]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, list(_LEARNING_RATES), len(batches), pct_start=0.15
    )
    for batch in batches:
        chosen = [lessons[i] for i in batch]
        images = [_seen(*x.copies[random.integers(len(x.copies))], random) for x in chosen]
        images += [_not_a_mass(empties, photographs, random) for _ in range(_OTHERS)]
        inputs = torch.tensor(np.array(images))[:, None].contiguous(
            memory_format=torch.channels_last
        )
        targets = torch.tensor(np.float32([x.targets for x in chosen] + [other] * _OTHERS))
        optimiser.zero_grad()
        for member in members:
            with recipe.fast_precision():
                logits = member(inputs).float().mean((2, 3))
            losses = (
                cross_entropy(logits, targets.nan_to_num(), reduction="none") * ~targets.isnan()
            )
            (losses.mean(0) @ weights).backward()
        optimiser.step()
        schedule.step()
    return pair
