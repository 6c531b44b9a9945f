"""Output files, which are checked before any work and written whole or not at all."""

import os
import tempfile
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from penalize_cli.data.errors import InputError
from penalize_cli.data.stopping import on_stop
from penalize_cli.data.text import listing
from penalize_cli.io.source import contents


def checked(option: str, name: str, suffixes: Collection[str], inputs: Sequence[str]) -> Path:
    path = Path(name)
    if path.suffix.lower() not in suffixes:
        raise InputError(f'`{option}` "{name}" must end in one of {listing(suffixes)}')
    try:
        for source in inputs:
            if _is_within(path, source):
                raise InputError(f'`{option}` "{name}" would overwrite or add to the input "{source}"; name another')
        if path.exists():
            if not path.is_file():
                raise InputError(f'`{option}` "{name}" is a folder or a device; name a file')
            path.open("ab").close()
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except (OSError, RuntimeError) as error:
        raise _unwritable(option, path, error) from None
    return path


def _is_within(path: Path, source: str) -> bool:
    """Whether a path is an input or lies inside it, by whatever links either is reached."""
    if source != "-" and not os.path.exists(source):
        return False
    members = [0] if source == "-" else [source, *contents(source)]
    places = {*Path(os.path.abspath(path)).parents, path.resolve(), *path.resolve().parents}
    found = [place.stat() for place in places if place.exists()]
    return any(os.path.samestat(member, place) for member in map(os.stat, members) for place in found)


def write_whole(option: str, path: Path, write: Callable[[Path], None]) -> None:
    target = path.resolve()
    draft = target.with_name(f".penalize-{os.urandom(8).hex()}{path.suffix}")
    discard = partial(draft.unlink, missing_ok=True)
    try:
        with on_stop(discard):
            draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
            write(draft)
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
    except OSError as error:
        raise _unwritable(option, path, error) from None
    finally:
        with suppress(OSError):
            discard()


def _unwritable(option: str, path: Path, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or error
    return InputError(f'cannot write `{option}` "{path}": {cause}; check the folder and its permissions')
