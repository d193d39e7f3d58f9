"""What a user's message may hold: text, images, audio and files."""

import base64
import mimetypes
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from .errors import ConfigurationError
from .jsonvalue import JsonObject, to_json


class _Part(BaseModel):
    model_config = ConfigDict(extra="allow")


class TextContent(_Part):
    type: Literal["text"]
    text: str


class UrlSource(_Part):
    type: Literal["url"]
    url: str


class Base64Source(_Part):
    type: Literal["base64"]
    data: str


class ImageContent(_Part):
    type: Literal["image"]
    image: Annotated[UrlSource | Base64Source, Field(discriminator="type")]
    detail: Literal["auto", "low", "high"] | None = None


class AudioContent(_Part):
    type: Literal["audio"]
    data: str
    format: Literal["wav", "mp3"]


class UploadedFile(_Part):
    type: Literal["id"]
    id: str


class InlineFile(Base64Source):
    name: str


class FileContent(_Part):
    type: Literal["file"]
    file: Annotated[UploadedFile | InlineFile, Field(discriminator="type")]


Content = Annotated[
    TextContent | ImageContent | AudioContent | FileContent, Field(discriminator="type")
]
Part = str | Path | Mapping[str, Any] | Content
UserContent = Part | Sequence[Part]

_CONTENT: TypeAdapter[Content] = TypeAdapter(Content)
# How each image format's first bytes read in base64.
_IMAGE_TYPES = {"/9j/": "image/jpeg", "R0lG": "image/gif", "UklG": "image/webp"}


def to_contents(content: UserContent) -> list[JsonObject]:
    """The stored form of a message: a string, one part, or a list of them."""
    parts = content if isinstance(content, list | tuple) else [content]
    return [_stored_part(part) for part in parts]


def text_of(contents: Sequence[JsonObject]) -> str:
    return "\n".join(part["text"] for part in contents if part["type"] == "text")


def to_openai(contents: Sequence[JsonObject]) -> str | list[JsonObject]:
    """Chat Completions content. Text alone is a string, which every server takes."""
    if all(part["type"] == "text" for part in contents):
        return text_of(contents)
    return [_openai_part(part) for part in contents]


def _stored_part(part: Any) -> JsonObject:
    match part:
        case str():
            part = {"type": "text", "text": part}
        case Path():
            part = _read_part(part)
        case {"type": "image", "url": url, **rest}:  # Agentica before 0.31
            part = {"type": "image", "image": {"type": "url", "url": url}, **rest}
        case {"type": "image_url", "image_url": {"url": url, **rest}}:  # OpenAI and LangChain
            part = {"type": "image", "image": {"type": "url", "url": url}, **rest}
    try:
        checked = _CONTENT.validate_python(part if isinstance(part, _Part) else to_json(part))
    except ValidationError as error:
        problem = error.errors()[0]
        raise ConfigurationError(
            "A message is a string, a Path, or parts of type text, image, audio or file. "
            f"{'.'.join(map(str, problem['loc'])) or 'This part'}: {problem['msg']}."
        ) from None
    return checked.model_dump(exclude_unset=True)


def _read_part(path: Path) -> JsonObject:
    data = base64.b64encode(path.read_bytes()).decode()
    media_type = _media_type(path.name)
    if media_type.startswith("image/"):
        return {"type": "image", "image": {"type": "base64", "data": _data_url(data, media_type)}}
    if path.suffix.lower() in (".wav", ".mp3"):
        return {"type": "audio", "data": data, "format": path.suffix.lower()[1:]}
    return {"type": "file", "file": {"type": "base64", "name": path.name, "data": data}}


def _openai_part(part: JsonObject) -> JsonObject:
    match part:
        case {"type": "image", "image": image}:
            url = image.get("url") or _data_url(
                image["data"], _IMAGE_TYPES.get(image["data"][:4], "image/png")
            )
            detail = {"detail": part["detail"]} if part.get("detail") else {}
            return {"type": "image_url", "image_url": {"url": url, **detail}}
        case {"type": "audio", "data": data, "format": audio_format}:
            return {"type": "input_audio", "input_audio": {"data": data, "format": audio_format}}
        case {"type": "file", "file": {"type": "id", "id": file_id}}:
            return {"type": "file", "file": {"file_id": file_id}}
        case {"type": "file", "file": {"name": name, "data": data}}:
            file = {"filename": name, "file_data": _data_url(data, _media_type(name))}
            return {"type": "file", "file": file}
    return {"type": "text", "text": part["text"]}


def _media_type(name: str) -> str:
    return mimetypes.guess_type(name)[0] or "application/octet-stream"


def _data_url(data: str, media_type: str) -> str:
    return data if data.startswith("data:") else f"data:{media_type};base64,{data}"
