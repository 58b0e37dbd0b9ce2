"""The model file."""

from lpc_stream.persistence.models import ModelFileError, load, save

__all__ = ["ModelFileError", "load", "save"]
