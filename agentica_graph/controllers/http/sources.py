"""Read the files of a document, from the places that it may refer to."""

import gzip
import os
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from .parsing import MAX_BYTES
from .problems import Flaw
from .urls import is_web_url, origin, without_secrets

Location = str | os.PathLike[str]
# Takes a URL and a test for each redirect's target; gives the content and the final URL.
Download = Callable[[str, Callable[[str], bool]], tuple[bytes, str]]


def uri_of(location: Location) -> str:
    if isinstance(location, str) and (is_web_url(location) or location.startswith("file://")):
        return location
    return Path(location).expanduser().resolve().as_uri()


def shown(uri: str) -> str:
    """A location as messages name it."""
    return str(_path_of(uri)) if uri.startswith("file:") else without_secrets(uri)


class Sources:
    """The files and URLs within one document's reach."""

    def __init__(self, allowed: Iterable[Location], download: Download) -> None:
        self._allowed = [uri_of(location) for location in allowed]
        self._download = download
        self.home = ""  # The document's own URI, whose surroundings are admitted.

    def open(self, uri: str) -> tuple[bytes, str]:
        """Read the document that the user named, wherever it is. Also gives its final URI."""
        if is_web_url(uri):
            return self._download(uri, lambda _: True)
        return _read_file(_path_of(uri)), uri

    def read(self, uri: str) -> bytes:
        """Read the target of a `$ref`."""
        if not self.admits(uri):
            raise Flaw(shown(uri), "It is out of the document's reach. Name it in allow_refs=.")
        if is_web_url(uri):
            return self._download(uri, self.admits)[0]
        return _read_file(_path_of(uri))

    def admits(self, uri: str) -> bool:
        if is_web_url(uri):
            at_home = is_web_url(self.home) and origin(uri) == origin(self.home)
            return at_home or any(_is_under_url(uri, prefix) for prefix in self._allowed)
        if not uri.startswith("file:///"):
            return False
        path = _path_of(uri)
        roots = [_path_of(root) for root in self._allowed if root.startswith("file:")]
        if any(path.is_relative_to(root) for root in roots):
            return True
        return self.home.startswith("file:") and _is_near(path, _path_of(self.home).parent)


def _is_near(path: Path, folder: Path) -> bool:
    """Whether a file is under the document's folder or that folder's parent, and not hidden."""
    too_wide = folder.parent == folder.parent.parent or Path.home().is_relative_to(folder.parent)
    root = folder if too_wide or path.is_relative_to(folder) else folder.parent
    return path.is_relative_to(root) and not any(
        part.startswith(".") for part in path.relative_to(root).parts
    )


def _is_under_url(url: str, prefix: str) -> bool:
    if not is_web_url(prefix) or origin(url) != origin(prefix):
        return False
    steps = unquote(urlsplit(url).path).split("/")
    start = unquote(urlsplit(prefix).path).rstrip("/").split("/")
    return steps[: len(start)] == start and ".." not in steps


def _path_of(uri: str) -> Path:
    return Path(os.path.realpath(url2pathname(urlsplit(uri).path).replace("\0", "")))


def _read_file(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise Flaw(str(path), "There is no such file.")
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise Flaw(str(path), f"It cannot be read: {error}.") from None
