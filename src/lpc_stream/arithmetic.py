"""Arithmetic that the metrics and the command share. Importing the metrics would slow its start."""


def share(part: float, whole: float) -> float:
    # Reverting weighted examples leaves rounding errors where there should be nothing.
    return part / whole if whole > 1e-9 else 0.0
