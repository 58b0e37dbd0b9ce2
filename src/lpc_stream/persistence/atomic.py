"""Replacing a file so that it is always whole: the old one, or the new."""

from __future__ import annotations

import contextlib
import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO

_TOKEN_BYTES = 6


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Write to a draft beside the file. A link is followed, and the file keeps its mode."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise OSError(f"{path} is not a regular file")
    draft = target.with_name(f"{_draft_prefix(target)}{secrets.token_hex(_TOKEN_BYTES)}.draft")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
    # The new name must reach the disk too. Not every system lets a folder be opened.
    with contextlib.suppress(OSError):
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def remove_drafts(path: str | os.PathLike[str]) -> None:
    """Delete what writers left behind when they were killed."""
    target = Path(os.path.realpath(path))
    token = "[0-9a-f]" * 2 * _TOKEN_BYTES
    for draft in target.parent.glob(f"{glob.escape(_draft_prefix(target))}{token}.draft"):
        with contextlib.suppress(OSError):
            draft.unlink()


def _draft_prefix(target: Path) -> str:
    return f".{target.name[:50]}."
