"""Run all the benchmarks, or those named, and write their tables into the manual."""

import sys
import warnings

from benchmarks.data import datasets
from benchmarks.harness import report
from benchmarks.sections import (
    blend,
    calls,
    changes,
    classification,
    columns,
    command,
    contests,
    feedback,
    frequencies,
    importances,
    many_tags,
    methods,
    order,
    probabilities,
    processes,
    ranking,
    real_input,
    records,
    robustness,
    scaling,
    service,
    sizes,
    stalls,
    suites,
    tag_splits,
    tagging,
)

SECTIONS = {
    "tables": suites.measure_tables,
    "unseen": suites.measure_unseen,
    "drifting": suites.measure_drift,
    "late-labels": suites.measure_late_labels,
    "texts": suites.measure_texts,
    "tagged-texts": suites.measure_tags,
    "published": classification.measure_published,
    "calls": calls.measure_calls,
    "batches": calls.measure_batches,
    "ngrams": real_input.measure_ngrams,
    "flights": records.measure_flights,
    "mixed": records.measure_mixed,
    "sizes": sizes.measure_sizes,
    "order": order.measure_order,
    "sorted": changes.measure_sorted,
    "changes": changes.measure_changes,
    "disturbances": robustness.measure_disturbances,
    "columns": columns.measure_columns,
    "idle-columns": columns.measure_idle_columns,
    "first-rows": columns.measure_first_rows,
    "served": robustness.measure_served,
    "late-precision": robustness.measure_precision,
    "frequencies": frequencies.measure_frequencies,
    "log-loss": frequencies.measure_log_loss,
    "passes": order.measure_passes,
    "ceiling": stalls.measure_ceiling,
    "scaling": scaling.measure_scaling,
    "probabilities": probabilities.measure_probabilities,
    "blend": blend.measure_accuracy,
    "parts": blend.measure_parts,
    "embeddings": blend.measure_embeddings,
    "family": methods.measure_family,
    "tag-accuracy": tagging.measure_accuracy,
    "tag-speed": tagging.measure_speed,
    "many-tags": many_tags.measure_many_tags,
    "extreme": many_tags.measure_extreme,
    "tag-splits": tag_splits.measure_splits,
    "ranking": ranking.measure_ranking,
    "duels": contests.measure_duels,
    "simulated-duels": contests.measure_simulations,
    "queries": contests.measure_queries,
    "grades": ranking.measure_grades,
    "hierarchies": ranking.measure_hierarchies,
    "service": service.measure_service,
    "importances": importances.measure_importances,
    "feedback": feedback.measure_feedback,
    "command": command.measure_command,
    "parallel": processes.measure_parallel,
    "soak": processes.measure_soak,
    "startup": processes.measure_startup,
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(SECTIONS):
        sys.exit(f"no section {unknown.pop()!r}; choose from {', '.join(SECTIONS)}")
    if not datasets.FOLDER.is_dir():
        sys.exit(f"no data sets in {datasets.FOLDER}; see docs/benchmarks/data.md")
    # Sparse sets leave out their zeros.
    warnings.filterwarnings("ignore", ".* was never absent or zero")
    report.publish_versions()
    for name in names or SECTIONS:
        SECTIONS[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
