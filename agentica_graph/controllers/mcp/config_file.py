"""Read the `mcpServers` JSON file that desktop apps and editors share."""

import json
import os
import re
from pathlib import Path
from typing import Any, Literal

from mcp import StdioServerParameters
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from ..._base.errors import ConfigurationError

_VARIABLE = re.compile(r"\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}|\$\{input:[^}]*\}")


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    type: Literal["stdio", "sse", "http", "streamablehttp"] | None = None
    command: str | None = None
    args: list[str] = []
    env: dict[str, str | bool] = {}
    cwd: str | None = None
    url: str | None = Field(None, validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] = {}
    exclude: list[str] = Field([], validation_alias="disabledTools")


def read_servers(path: str | os.PathLike[str]) -> dict[str, dict[str, Any]]:
    """The arguments of `McpController` for each server that is not disabled."""
    file = Path(path).expanduser()
    try:
        document = json.loads(file.read_bytes(), object_pairs_hook=_object_with_unique_keys)
    except OSError as error:
        raise ConfigurationError(f"Cannot read {file}: {error.strerror}.") from None
    except ValueError as error:
        raise ConfigurationError(
            f"{file} must be plain JSON, with no comments or trailing commas: {error}."
        ) from None
    servers = isinstance(document, dict) and (document.get("mcpServers") or document.get("servers"))
    if not servers or not isinstance(servers, dict):
        raise ConfigurationError(
            f'{file} lists no server. It should hold {{"mcpServers": {{"name": {{...}}}}}}.'
        )
    options = {}
    for name, entry in servers.items():
        try:
            if not isinstance(entry, dict):
                raise ValueError('it must be an object with a "command" or a "url"')
            if entry.get("disabled") not in (True, "true") and entry.get("enabled") is not False:
                options[name] = _options(entry)
        except ValueError as error:
            raise ConfigurationError(f"Server {name!r} in {file}: {_reason(error)}.") from None
    return options


def _options(written: dict[str, Any]) -> dict[str, Any]:
    written = {key: _expand_variables(value) for key, value in written.items() if value is not None}
    if kind := written.get("type") or written.get("transport"):
        written["type"] = re.sub(r"[-_]", "", str(kind).lower())
    entry = _Entry.model_validate(written)
    if bool(entry.command) == bool(entry.url):
        raise ValueError('it needs either a "command" or a "url"')
    if entry.command:
        server = StdioServerParameters(
            command=os.path.expanduser(entry.command),  # noqa: PTH111 (Path drops a leading "./")
            args=entry.args,
            env={k: v if isinstance(v, str) else json.dumps(v) for k, v in entry.env.items()},
            cwd=Path(entry.cwd).expanduser() if entry.cwd else None,
        )
        return {"server": server, "exclude": entry.exclude}
    transport = entry.type and ("sse" if entry.type == "sse" else "streamable-http")
    return {
        "server": entry.url,
        "headers": entry.headers,
        "transport": transport,
        "exclude": entry.exclude,
    }


def _expand_variables(value: Any) -> Any:
    match value:
        case str():
            return _VARIABLE.sub(_variable, value)
        case list():
            return [_expand_variables(member) for member in value]
        case dict():
            return {key: _expand_variables(member) for key, member in value.items()}
    return value


def _variable(match: re.Match[str]) -> str:
    name, default = match.groups()
    if name is None:
        raise ValueError(f"only an editor can ask for {match[0]}; write ${{NAME}} for a variable")
    value = os.environ.get(name) if default is None else os.environ.get(name) or default
    if value is None:
        raise ValueError(f"the environment variable {name} is not set")
    return value


def _object_with_unique_keys(members: list[tuple[str, Any]]) -> dict[str, Any]:
    unique: dict[str, Any] = {}
    for key, value in members:
        if key in unique:
            raise ValueError(f"the key {key!r} appears twice in one object")
        unique[key] = value
    return unique


def _reason(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    # Pydantic's own text would quote the value, which may be a key.
    first = error.errors()[0]
    return f'"{".".join(map(str, first["loc"][:2]))}" is wrong. {first["msg"]}'
