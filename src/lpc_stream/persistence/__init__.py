"""The model file."""

from lpc_stream.persistence.models import ModelFileError, export, load, save

__all__ = ["ModelFileError", "export", "load", "save"]
