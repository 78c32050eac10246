"""The engine's arrays, so that a new process need not mine. Kernels trust them, hence the checksums."""

from collections.abc import Mapping

from xxhash import xxh3_128_hexdigest

from fpstore.storage.session import Session
from fpstore.storage.tables.spaces import Space, clear_tables
from fpstore.storage.writes import Writer

_PART_BYTES = 1 << 22


def _checksum(space: Space, stamp: str, data: memoryview | bytearray) -> str:
    return f"{stamp} {space.snapshot_version} {xxh3_128_hexdigest(data)}"


def save(writer: Writer, space: Space, stamp: str, arrays: Mapping[str, memoryview]) -> None:
    clear_tables(writer, space, "snapshots")
    for name, data in arrays.items():
        checksum = _checksum(space, stamp, data)
        for part, start in enumerate(range(0, max(1, len(data)), _PART_BYTES)):
            writer.write(
                "INSERT INTO fpstore_snapshots (space_id, name, part, checksum, data) VALUES (?, ?, ?, ?, ?)",
                space.space_id,
                name,
                part,
                checksum,
                data[start : start + _PART_BYTES],
            )


def load(session: Session, space: Space, stamp: str, names: tuple[str, ...]) -> dict[str, bytearray] | None:
    """None if an array is missing, damaged or has another stamp."""
    arrays = {}
    for name in names:
        query = "SELECT checksum, data FROM fpstore_snapshots WHERE space_id = ? AND name = ? ORDER BY part"
        parts = session.binary_rows(query, space.space_id, name)
        arrays[name] = bytearray().join(data for _, data in parts)
        if not parts or parts[0][0] != _checksum(space, stamp, arrays[name]):
            return None
    return arrays
