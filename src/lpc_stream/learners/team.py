"""A state that is made of several others, which have the same labels and features."""

from __future__ import annotations

from typing import Any, ClassVar, Self

from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import Extent
from lpc_stream.learners.base import LearnerState


@struct
class Team(LearnerState):
    """A subclass declares its members as fields, and lists them in `roles`."""

    roles: ClassVar[tuple[str, ...]]

    @property
    def members(self) -> list[Any]:
        return [getattr(self, role) for role in self.roles]

    @classmethod
    def _member_classes(cls) -> dict[str, Any]:
        return {role: cls._layout[role][1].struct_class for role in cls.roles}

    @classmethod
    def bytes_for(cls, extent: Extent) -> int:  # type: ignore[override]
        members = cls._member_classes().values()
        return super().bytes_for(extent) + sum(member.bytes_for(extent) for member in members)

    def set_labels(self, count: int) -> None:
        self.labels = count
        for member in self.members:
            member.set_labels(count)

    def resize(self, capacity: Extent) -> Self:
        for member in self.members:
            member.resize(capacity)
        return super().resize(capacity)

    def copy_spare(self, spare: int) -> None:
        for member in self.members:
            member.copy_spare(spare)

    def compact(self, axis: str, kept: Array) -> None:
        for member in self.members:
            member.compact(axis, kept)

    def export_tables(self, extent: Extent) -> dict[str, Array]:
        tables = super().export_tables(extent)
        for role, member in zip(self.roles, self.members, strict=True):
            tables |= {f"{role}.{name}": t for name, t in member.export_tables(extent).items()}
        return tables

    @classmethod
    def check_tables(cls, tables: dict[str, Array], extent: Extent) -> None:
        super().check_tables(tables, extent)
        for role, member in cls._member_classes().items():
            member.check_tables(_of_role(role, tables), extent)

    def import_tables(self, tables: dict[str, Array]) -> None:
        super().import_tables(tables)
        for role, member in zip(self.roles, self.members, strict=True):
            member.import_tables(_of_role(role, tables))


def _of_role(role: str, tables: dict[str, Array]) -> dict[str, Array]:
    start = f"{role}."
    return {name.removeprefix(start): t for name, t in tables.items() if name.startswith(start)}
