"""The records in runs as JSON files, each with the version of its format.

A new field needs only a default, which records stored before it then take. A change to a field's
name or meaning needs a migration, and adding one raises the version.
"""

import json
from collections.abc import Callable
from typing import Generic, TypeVar

from pydantic import TypeAdapter
from pydantic_core import to_json

from sensorbench.harness.errors import StoreError
from sensorbench.harness.evidence import Evidence
from sensorbench.harness.migrations import Content, result_of_format_1
from sensorbench.harness.records import Result

Record = TypeVar("Record")


class RecordFile(Generic[Record]):
    """One kind of record. The first migration leads from format 1 to 2, and so on."""

    def __init__(
        self,
        name: str,
        kind: type[Record],
        *migrations: Callable[[Content], Content],
        indent: int | None = 1,
    ) -> None:
        self.name, self.version = name, len(migrations) + 1
        self._adapter, self._migrations, self._indent = TypeAdapter(kind), migrations, indent

    def dumps(self, record: Record) -> bytes:
        content = {"format": self.version} | self._adapter.dump_python(record, mode="json")
        return to_json(content, indent=self._indent)

    def loads(self, data: bytes) -> Record:
        """Return the record, whichever release stored it."""
        try:
            content = json.loads(data)
            version = content.pop("format", 1)  # the first release wrote none
            if version > self.version:
                raise StoreError(
                    f"A run's {self.name} has format {version}, and this sensorbench reads up to "
                    f"format {self.version}. Upgrade sensorbench."
                )
            for migrate in self._migrations[version - 1 :]:
                content = migrate(content)
            return self._adapter.validate_python(content)
        except (ValueError, TypeError, KeyError, AttributeError):
            raise StoreError(
                f"A run's {self.name} is damaged. Run its benchmark again, which mends it."
            ) from None


RESULT_FILE = RecordFile("result.json", Result, result_of_format_1)
EVIDENCE_FILE = RecordFile("evidence.json", Evidence, indent=None)
