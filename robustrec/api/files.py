"""Writes a command's files whole or not at all, and never over anyone else's."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from robustrec.core.errors import InputError

Content = bytes | str | Callable[[Path], object]
"""A file's content, or a function that writes it to the path that it is given."""


@dataclass(frozen=True)
class Output:
    """The files that one kind of run may write into a folder. Those it leaves out this time are removed."""

    folder: Path
    kind: str
    names: tuple[str, ...]
    inputs: tuple[Path, ...] = ()

    @classmethod
    def checked(
        cls, folder: str | Path, kind: str, names: Iterable[str], inputs: Iterable[object] = ()
    ) -> "Output":
        """Refuses before any work. Of `inputs`, only the paths count."""
        paths = tuple(Path(each) for each in inputs if isinstance(each, str | Path))
        output = cls(Path(folder), kind, tuple(names), paths)
        output._check()
        return output

    def with_folder(self, folder: str) -> "Output":
        """Also the files that earlier runs of this kind wrote into a subfolder. Their names vary by run."""
        ours = (name for name, (kind, *_) in self._written().items() if kind == self.kind)
        inside = [name for name in ours if Path(name).parent == Path(folder)]
        return Output.checked(self.folder, self.kind, [*self.names, *inside], self.inputs)

    @property
    def _private(self) -> Path:
        return self.folder / ".robustrec"

    @contextmanager
    def workspace(self) -> Iterator[Path]:
        """A folder for unfinished work, for one run at a time. It is kept only if that run breaks off."""
        self._make_folders()
        try:
            lock = FileLock(self._private / "run.lock").acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"Another run is using {self.folder}. Wait for it, or choose another --out."
            ) from None
        with lock:
            yield self._private / "work"
            shutil.rmtree(self._private / "work", ignore_errors=True)

    def write(self, files: Mapping[str, Content]) -> None:
        self._make_folders()
        with TemporaryDirectory(dir=self._private) as room:
            drafts = {name: Path(room, name) for name in files}
            for name, content in files.items():
                drafts[name].parent.mkdir(exist_ok=True)
                if callable(content):
                    content(drafts[name])
                else:
                    drafts[name].write_bytes(content.encode() if isinstance(content, str) else content)
            with FileLock(self._private / "write.lock"):
                self._check()
                # In this order, a kill at any point leaves files of one run only, all of them known as ours.
                for name in self.names:
                    (self.folder / name).unlink(missing_ok=True)
                written = self._written() | {
                    name: [self.kind, _digest(path)] for name, path in drafts.items()
                }
                listing = Path(room, ".listing")
                listing.write_text(json.dumps(written))
                listing.replace(self._private / "written.json")
                for name, draft in drafts.items():
                    (self.folder / name).parent.mkdir(exist_ok=True)
                    draft.replace(self.folder / name)

    def _check(self) -> None:
        blocker = next((path for path in (self.folder, *self.folder.parents) if path.exists()), None)
        if blocker and not blocker.is_dir():
            raise InputError(f"{blocker} is a file, not a folder. Choose another --out.")
        written = self._written()
        for name in self.names:
            path = self.folder / name
            if not path.exists():
                continue
            if any(source.exists() and path.samefile(source) for source in self.inputs):
                raise InputError(
                    f"{path} is an input of this run, and would be overwritten. Choose another --out."
                )
            if not path.is_file() or (
                path.stat().st_size and written.get(name) != [self.kind, _digest(path)]
            ):
                raise InputError(
                    f"{path} is in the way: this command did not write it, or it has been edited since. "
                    "Move it, or choose another --out."
                )

    def _written(self) -> dict[str, list[str]]:
        try:
            return dict(json.loads((self._private / "written.json").read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return {}  # so nothing here counts as ours

    def _make_folders(self) -> None:
        try:
            self._private.mkdir(parents=True, exist_ok=True)
            (self._private / ".gitignore").write_text("*\n")
        except PermissionError:
            raise InputError(
                f"There is no permission to write to {self.folder}. Choose another --out."
            ) from None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
