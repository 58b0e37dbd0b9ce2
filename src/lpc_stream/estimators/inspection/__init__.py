"""Looking inside a model: importances, effects and the summary."""
