"""A place on disk for what is too much to hold until it is needed."""

import io
import pickle
import tempfile
from typing import Any

from penalize_cli.data.errors import InputError

HELD_BYTES = 1 << 24  # up to these, no disk is needed


class Spool:
    """Its file has no name, so no other process finds it, and it goes with this one however that ends."""

    def __init__(self) -> None:
        self.file = tempfile.SpooledTemporaryFile(HELD_BYTES)  # noqa: SIM115

    def put(self, item: object) -> int:
        """The place at which `get` finds it."""
        try:
            place = self.file.seek(0, io.SEEK_END)
            pickle.dump(item, self.file, pickle.HIGHEST_PROTOCOL)
            self.file.flush()
        except OSError as error:
            raise InputError(
                f"cannot keep rows in the temporary folder: {error.strerror}; set TMPDIR to a folder with room"
            ) from None
        return place

    def get(self, place: int) -> Any:
        self.file.seek(place)
        return pickle.load(self.file)
