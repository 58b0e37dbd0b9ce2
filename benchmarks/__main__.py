"""Run all the benchmarks, or those named, and write their tables into the manual."""

import sys
import warnings

from benchmarks import classification, datasets, many_tags, report, scaling, startup, tagging

SECTIONS = {
    "accuracy": classification.measure_accuracy,
    "speed": classification.measure_speed,
    "probabilities": classification.measure_probabilities,
    "scaling": scaling.measure_scaling,
    "tag-accuracy": tagging.measure_accuracy,
    "tag-speed": tagging.measure_speed,
    "many-tags": many_tags.measure_many_tags,
    "startup": startup.measure_startup,
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(SECTIONS):
        sys.exit(f"no section {unknown.pop()!r}; choose from {', '.join(SECTIONS)}")
    if not datasets.FOLDER.is_dir():
        sys.exit(f"no data sets in {datasets.FOLDER}; set LPC_STREAM_DATA (see docs/benchmarks.md)")
    # Sparse sets leave out their zeros.
    warnings.filterwarnings("ignore", ".* was never absent or zero")
    report.publish("machine", report.machine())
    for name in names or SECTIONS:
        SECTIONS[name]()


main(sys.argv[1:])
