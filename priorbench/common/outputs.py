"""The one writer of every command's outputs. It replaces only files that it wrote, and keeps the user's edits."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from priorbench.common.atomic import replace_together
from priorbench.common.wording import listing
from priorbench.errors import InputError

KEPT_FOLDER = "kept-edits"

# A file's name -> the SHA-256 that we wrote it with. That is empty if unknown, and two of them during a replacement.
Hashes = Mapping[str, str]
Ledger = Callable[[Hashes, bool], Mapping[Path, bytes]]  # from the hashes, and whether the new files are in place


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def numbered(name: str, number: int) -> str:
    """The name itself for 1, and then report-2.md, report-3.md and so on."""
    path = Path(name)
    return name if number == 1 else path.with_stem(f"{path.stem}-{number}").as_posix()


def kept_notice(copies: Iterable[Path]) -> str:
    return f"Files that may hold your edits were copied before they were replaced: {listing(sorted(copies), 5)}."


@dataclass(frozen=True)
class Outputs:
    """A folder, and the files in it that priorbench wrote. Names are relative to the folder."""

    folder: Path
    written: Hashes
    kept_in: str = KEPT_FOLDER

    def is_foreign(self, name: str) -> bool:
        path = self.folder / name
        return os.path.lexists(path) and (name not in self.written or not path.is_file())

    def is_intact(self, name: str) -> bool:
        """Whether the file is there, and is as we wrote it."""
        path = self.folder / name
        return name in self.written and path.is_file() and sha256(path.read_bytes()) in self.written[name].split()

    def require_free(self, names: Iterable[str], remedy: str) -> None:
        """Raise InputError if somebody else's file has one of these names."""
        for name in filter(self.is_foreign, names):
            raise InputError(f"{self.folder / name} is not this command's file, and will not be overwritten. {remedy}")

    def publish(
        self, files: Mapping[str, bytes], remedy: str, ledger: Ledger | None = None, *, leave: Iterable[str] = ()
    ) -> list[Path]:
        """Put `files` in the place of all that we wrote, and return the copies made of edited files.

        Parameters
        ----------
        files : mapping of str to bytes
            The content of each name.
        remedy : str
            What to advise if somebody else's file is in the way.
        ledger : callable, optional
            Gives the files that store the hashes. With it, the old files go before the new ones come, so that not
            even a kill leaves some of each. Without it they cannot be made again, and each is replaced in one step.
        leave : iterable of str
            Files of ours that stay as they are.
        """
        self.require_free(files, remedy)
        left = {name: self.written[name] for name in leave if name not in files}
        changed = {name: content for name, content in files.items() if self._content(name) != content}
        stale = [name for name in self.written if name not in files and name not in left] if ledger else []
        going = [name for name in (*changed, *stale) if (self.folder / name).is_file()]
        copies = {self._place_for(name): self._content(name) for name in going if not self.is_intact(name)}
        coming = {self.folder / name: content for name, content in changed.items()}
        if ledger is None:
            replace_together(copies, coming)
            return list(copies)
        hashes = {name: sha256(files[name]) for name in sorted(files)}
        either = {name: f"{self.written.get(name, '')} {hashes[name]}".strip() for name in hashes}
        removals = dict.fromkeys(self.folder / name for name in going)
        before = ledger({**self.written, **either}, False)
        replace_together(copies, before, removals, coming, ledger(left | hashes, True))
        return list(copies)

    def _content(self, name: str) -> bytes | None:
        path = self.folder / name
        return path.read_bytes() if path.is_file() else None

    def _place_for(self, name: str) -> Path:
        places = (self.folder / self.kept_in / numbered(name, number) for number in count(1))
        return next(place for place in places if not os.path.lexists(place))
