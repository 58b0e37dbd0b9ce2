"""Readers of data files."""

from lpc_stream.files.errors import FileError
from lpc_stream.files.examples import read

__all__ = ["FileError", "read"]
