"""How often real images are called inverted, how often their negatives are, and the time taken."""

from timing import DATA, print_row  # isort: skip

import timeit

import mammoshape as ms
from mammoshape.diagnosis.image_doubts import looks_inverted

# The rule's constants were chosen on the first four.
SETS = (
    "cbis-films/images/*",
    "cdd-cesm/images/*",
    "cbis-train/images/*",
    "cbis-train/images-soft/*",
    "mias/all-mias/*.pgm",
    "mias-normal/images/*",
    "formats/inbreast/22580192.png",
    "formats/dicom/MG1_J2KI",
    "formats/dicom/ge-*",
)


def main() -> None:
    print_row("images", "count", "false alarms", "negatives found", "last negative, ms")
    for pattern in SETS:
        paths, alarms, hits = sorted(DATA.glob(pattern)), 0, 0
        for path in paths:
            pixels = ms.read_image(path).pixels
            negative = pixels.max() - pixels
            alarms += looks_inverted(pixels)
            hits += looks_inverted(negative)
        seconds = min(timeit.repeat(lambda x=negative: looks_inverted(x), number=20)) / 20
        print_row(pattern, len(paths), alarms, hits, 1000 * seconds)


if __name__ == "__main__":
    main()
