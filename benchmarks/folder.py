"""A folder of full-size compressed DICOM, as whole processes: python benchmarks/folder.py

Each exam is four copies of one real image, each with its own header.
"""

from timing import DATA, print_row  # isort: skip

import subprocess
import sys
import tempfile
from pathlib import Path

import pydicom
from cohort import analyze, run

# The two public samples with a mass, and how many exams of each take long enough to time.
SAMPLES = {"ge-ffdm-jpeg-lossless.dcm": 60, "MG1_J2KI": 24}
# On these files, imagecodecs is quicker than GDCM and pylibjpeg.
DECODE = """
import multiprocessing, pathlib, sys
import imagecodecs, pydicom, pydicom.encaps
def decode(path):
    file = pydicom.dcmread(path)
    is_2000 = file.file_meta.TransferSyntaxUID in pydicom.uid.JPEG2000TransferSyntaxes
    decoder = imagecodecs.jpeg2k_decode if is_2000 else imagecodecs.jpeg8_decode
    return decoder(pydicom.encaps.get_frame(file.PixelData, 0, number_of_frames=1)).shape
with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(decode, sorted(pathlib.Path(sys.argv[1]).glob("*/*")), 1)
"""
HEADERS = """
import pathlib, sys, pydicom
for path in pathlib.Path(sys.argv[1]).glob("*/*"):
    file = pydicom.dcmread(path, stop_before_pixels=True)
    file.PatientID, file.StudyDate, file.ImageLaterality, file.ViewPosition
"""
IN_THE_PARENT = """
import sys, time, pandas, mammoshape.cohort.api as api, mammoshape.io.dicom_kinds
start = time.process_time()
api.analyze_cohort(*sys.argv[1:], jobs=2)
print(time.process_time() - start)
"""
LISTING = "import sys, mammoshape; assert len(mammoshape.read_exams(sys.argv[1])) == 2500"


def write_exams(folder: Path, sample: str, count: int, with_pixels: bool = True) -> Path:
    file = pydicom.dcmread(DATA / "formats/dicom" / sample)
    file.pop("ViewCodeSequence" if with_pixels else "PixelData", None)
    for number in range(count):
        (folder / f"P{number}").mkdir(parents=True)
        file.PatientID, file.StudyDate = f"P{number}", "20240101"
        for side, projection in ("LC", "LM", "RC", "RM"):
            file.ImageLaterality, file.ViewPosition = side, {"C": "CC", "M": "MLO"}[projection]
            file.SOPInstanceUID = pydicom.uid.generate_uid()
            file.save_as(folder / f"P{number}" / f"{side}{projection}")
    return folder


def whole_job(scratch: Path, sample: str, count: int) -> None:
    folder = write_exams(scratch / "some", sample, count)
    decoding, _ = run(sys.executable, "-c", DECODE, folder)
    (one, _), (two, memory) = analyze(folder, 1), analyze(folder, 2)
    print_row(sample, count, decoding, two, two / decoding, one / two, memory)
    few, few_memory = analyze(write_exams(scratch / "few", sample, count // 10), 2)
    each = (two - few) / (count - count // 10)
    print_row("", count // 10, "", few, "", "", few_memory)
    spent = subprocess.check_output([sys.executable, "-c", IN_THE_PARENT, folder, scratch / "out"])
    hours = [seconds * 1e5 / 3600 for seconds in (2 * each, float(spent) / count)]
    print(
        "100,000 exams would take {:.0f} core hours, {:.1f} of them in one process.".format(*hours)
    )


def listing(scratch: Path) -> None:
    folder = write_exams(scratch, next(iter(SAMPLES)), 2500, with_pixels=False)
    bare, ours = (
        min(run(sys.executable, "-c", code, folder)[0] for _ in range(3))
        for code in (HEADERS, LISTING)
    )
    print_row("listing 10,000 files", "pydicom's loop, s", "ms.read_exams, s", "ratio")
    print_row("", bare, ours, ours / bare)


if __name__ == "__main__":
    print_row("file", "exams", "decoding, s", "analyze, s", "ratio", "one core over two", "MB")
    for name, exams in SAMPLES.items():
        with tempfile.TemporaryDirectory() as scratch:
            whole_job(Path(scratch), name, exams)
    with tempfile.TemporaryDirectory() as scratch:
        listing(Path(scratch))
