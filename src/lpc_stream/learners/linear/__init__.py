"""What the learners share: linear models, their steps, calibration, and following a change."""
