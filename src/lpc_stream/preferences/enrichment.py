"""What an order or a tree of labels says of the pairs that an example's own label is not in."""

from __future__ import annotations

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.structs import Array
from lpc_stream.preferences.pairs import PreferencePairs


@kernel
def prefer_nearer_grade(
    preferences: PreferencePairs, winner: int, truth: int, grades: Array
) -> None:
    """Of two grades on the same side of the example's own, the nearer wins."""
    preferences.size = 0
    for rival in range(len(grades)):
        low, middle, high = grades[truth], grades[winner], grades[rival]
        if low < middle < high or low > middle > high:
            preferences.add(winner, rival)


@kernel
def measure_kinship(preferences: PreferencePairs, truth: int, paths: Array) -> None:
    """Mark each label with the depth of its common ancestor with the example's own."""
    for label in range(len(paths)):
        depth = 0
        while depth < paths.shape[1] and paths[label, depth] == paths[truth, depth] >= 0:
            depth += 1
        preferences.marks[label] = depth


@kernel
def prefer_closer_kin(preferences: PreferencePairs, winner: int, truth: int, labels: int) -> None:
    """After `measure_kinship`: the deeper common ancestor wins, and equal ones teach nothing."""
    preferences.size = 0
    for rival in range(labels):
        if rival != truth and preferences.marks[winner] > preferences.marks[rival]:
            preferences.add(winner, rival)
