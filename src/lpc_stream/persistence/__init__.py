"""The model file."""

from lpc_stream.persistence import migrations as migrations
from lpc_stream.persistence.models import ModelFileError, export, load, save

__all__ = ["ModelFileError", "export", "load", "save"]
