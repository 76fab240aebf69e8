"""The name of a batch that was given none: the path that its file first had, wherever that has moved."""

import hashlib
from pathlib import Path

import msgspec

from teashi.config.editing import write_atomically
from teashi.config.folders import state_folder
from teashi.core.errors import ConfigError

FIRST_ROWS = 200


class Known(msgspec.Struct):
    path: str
    rows: str
    """A digest of them all."""
    first_keys: set[str]
    name: str = ""


def name_of(new: Known) -> str:
    """Finished rows must not run again, and another file's rows must not pass for finished."""
    folder = state_folder() / "batches"
    own = folder / f"{hashlib.sha256(new.path.encode()).hexdigest()[:32]}.json"
    if (same := _read(own)) and same.rows == new.rows:
        return same.name
    # A record is kept though its file is gone, since the file may have moved and its writes must not recur.
    known = {record: old for record in folder.glob("*.json") if (old := _read(record))}
    gone = {record: old for record, old in known.items() if not Path(old.path).exists()}
    origin = next((record for record, old in gone.items() if old.rows == new.rows), own)
    for old in () if origin in known else gone.values():
        if old.first_keys & new.first_keys:
            raise ConfigError(
                f"{Path(new.path).name} shares rows with {old.path}, which is gone. If it is that batch, give"
                f' --name "{old.name}". If not, give --name with a new name, which runs every row.'
            )
    new.name = known[origin].name if origin in known else new.path
    write_atomically(own, msgspec.json.encode(new))
    if origin != own:
        origin.unlink(missing_ok=True)
    return new.name


def _read(record: Path) -> Known | None:
    try:
        return msgspec.json.decode(record.read_bytes(), type=Known)
    except (OSError, ValueError):
        return None
