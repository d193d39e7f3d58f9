import json

import pytest

from ..controllers.support import call, corrected
from .support import INTEGER, TEXT, Api, document, parameter, parts, posting, record

LIST, OBJECT = ["blue", "black"], {"R": 100, "G": 200}
FORM = "application/x-www-form-urlencoded"
BINARY = {"type": "string", "format": "binary"}


@pytest.mark.parametrize(
    ("style", "explode", "value", "written"),
    [
        ("simple", False, LIST, "blue,black"),
        ("simple", False, OBJECT, "R,100,G,200"),
        ("simple", True, OBJECT, "R=100,G=200"),
        ("simple", False, ["a,b", "c"], "a%2Cb,c"),
        ("simple", False, 3.0, "3"),
        ("label", False, "blue", ".blue"),
        ("label", False, LIST, ".blue,black"),
        ("label", True, LIST, ".blue.black"),
        ("label", True, OBJECT, ".R=100.G=200"),
        ("matrix", False, "", ";color"),
        ("matrix", False, LIST, ";color=blue,black"),
        ("matrix", True, LIST, ";color=blue;color=black"),
        ("matrix", True, OBJECT, ";R=100;G=200"),
    ],
)
async def test_path_styles(style, explode, value, written):
    declared = parameter("color", "path", {}, style=style, explode=explode)
    request = await Api(document("/paint/{color}", parameters=[declared])).sent(color=value)
    assert request.url.raw_path.decode() == f"/paint/{written}"


@pytest.mark.parametrize(
    ("options", "value", "written"),
    [
        ({}, "", "color="),
        ({}, OBJECT, "R=100&G=200"),
        ({}, "a&b=c#d+é", "color=a%26b%3Dc%23d%2B%C3%A9"),
        ({"explode": False}, OBJECT, "color=R,100,G,200"),
        ({"style": "spaceDelimited"}, OBJECT, "color=R%20100%20G%20200"),
        ({"style": "pipeDelimited"}, LIST, "color=blue%7Cblack"),
        ({"style": "deepObject"}, {"a": [{"b": False}]}, "color%5Ba%5D%5B0%5D%5Bb%5D=false"),
        ({"allowReserved": True}, "a/b:c&d#e", "color=a/b:c%26d%23e"),
        ({"content": {"application/json": {"schema": {}}}}, {"a": 1}, "color=%7B%22a%22%3A1%7D"),
        (
            {"in": "querystring", "content": {"application/x-www-form-urlencoded": {}}},
            OBJECT,
            "R=100&G=200",
        ),
        ({"in": "querystring", "content": {"application/json": {}}}, [1], "%5B1%5D"),
    ],
)
async def test_query_styles(options, value, written):
    api = Api(document(version="3.2.0", parameters=[parameter("color", schema={}) | options]))
    assert (await api.sent(query={"color": value})).url.query.decode() == written


@pytest.mark.parametrize(
    "value", ["", ".", "..", "../admin", "a/../../b", "..\\b", "..;x", [".."], "\ud800"]
)
def test_a_path_value_cannot_climb_or_vanish(value):
    api = Api(document("/files/{key}/meta", parameters=[parameter("key", "path", {})]))
    assert [error["path"] for error in api.operation.check({"key": value})] == ["$input.key"]


async def test_a_path_value_cannot_change_the_host():
    api = Api(document("/{key}", parameters=[parameter("key", "path")]))
    request = await api.sent(key="/@other.example.test/%2e%2e")
    assert request.url.host == "api.example.test"
    assert request.url.raw_path == b"/%2F%40other.example.test%2F%252e%252e"


async def test_a_value_cannot_add_a_header_or_a_cookie():
    declared = [
        parameter("X-Note", "header"),
        parameter("note", "cookie"),
        parameter("Host", "header"),
    ]
    api = Api(document(parameters=declared))
    assert not api.accepts(headers={"X-Note": "a\r\nX-Admin: 1"})
    assert not api.accepts(headers={"X-Admin": "1"})
    assert not api.accepts(headers={"Host": "other.example.test"})
    request = await api.sent(headers={"X-Note": "café"}, cookies={"note": "a; admin=1"})
    assert request.headers["cookie"] == "note=a%3B%20admin=1"
    assert request.headers["x-note"] == "café"


async def test_path_parameters_are_matched_by_name_and_never_clash_with_a_group():
    declared = [parameter("query", "path"), parameter("id", "path"), parameter("q")]
    api = Api(document("/{id}/{query}/{loose}?beta=true#variant", parameters=declared))
    request = await api.sent(id="1", query_path="2", loose="3", query={"q": "4"})
    assert request.url.raw_path == b"/1/2/3?beta=true&q=4"
    assert api.operation.parameters["required"] == ["query_path", "id", "loose"]


@pytest.mark.parametrize(("kind", "tag"), [("filter_kind", "type"), ("filter[kind]", "@type")])
def test_an_awkward_key_is_sent_as_declared_whichever_name_the_model_uses(kind, tag):
    source = posting(record(["@type"], **{"@type": TEXT, "free": {"type": "object"}}))
    source["paths"]["/things"]["post"]["parameters"] = [parameter("filter[kind]", required=True)]
    api = Api(source)

    call(api.controller, "act", query={kind: "oak"}, body={tag: "a", "free": {"type": 1}})

    [request] = api.requests
    assert dict(request.url.params) == {"filter[kind]": "oak"}
    assert json.loads(request.content) == {"@type": "a", "free": {"type": 1}}


@pytest.mark.parametrize("name", ["id", "$etag"])
def test_a_read_only_property_is_not_offered_and_not_sent(name):
    stored = record(**{name: TEXT | {"readOnly": True}})
    api = Api(posting({"allOf": [stored, record(label=TEXT)]}))
    right = {"label": "a", "idea": 1}

    feedback, _ = corrected(api.controller, "act", {"body": right | {name: "7"}}, {"body": right})

    assert "leave it out" in feedback
    assert [json.loads(request.content) for request in api.requests] == [right]
    assert name not in json.dumps(api.operation.compact_parameters)


@pytest.mark.parametrize(
    ("schema", "part_type", "value"),
    [
        ({}, "image/png", {"base64": "aGk="}),
        ({}, "image/png", "hi"),
        ({"type": "array", "items": {}}, None, [{"filename": "a.txt", "text": "hi"}]),
    ],
)
async def test_a_part_without_a_type_may_be_a_file(schema, part_type, value):
    encoding = {"f": {"contentType": part_type}}
    source = posting(record(f=schema), "multipart/form-data", version="3.1.0", encoding=encoding)
    [part] = parts(await Api(source).sent(body={"f": value}))
    assert part.get_filename()
    assert part.get_payload(decode=True) == b"hi"


@pytest.mark.parametrize(("declared", "sent"), [("ISO-8859-1", "utf-8"), ("UTF-8", "UTF-8")])
async def test_text_is_labelled_with_the_charset_that_it_is_written_in(declared, sent):
    request = await Api(posting(TEXT, f"text/plain; charset={declared}")).sent(body="é")
    assert request.headers["content-type"] == f"text/plain; charset={sent}"
    assert request.content == "é".encode()


async def test_allow_reserved_escapes_a_percent_sign_that_starts_no_escape():
    api = Api(document(parameters=[parameter("q", allowReserved=True)]))
    assert (await api.sent(query={"q": "5%/%2F"})).url.query == b"q=5%25/%2F"


def test_an_object_cannot_replace_the_query_that_a_path_fixes():
    api = Api(document("/things?action=list", parameters=[parameter("f", schema=record())]))
    assert api.accepts(query={"f": {"colour": "red"}})
    assert not api.accepts(query={"f": {"action": "delete"}})


async def test_files_are_text_or_base64_and_never_read_from_disk(tmp_path):
    (path := tmp_path / "private.txt").write_text("private")
    api = Api(posting(record(files={"type": "array", "items": BINARY}), "multipart/form-data"))
    picture = {"filename": 'a".png', "content_type": "image/png", "base64": "AP8="}

    first, second = parts(await api.sent(body={"files": [str(path), picture]}))

    assert first.get_payload(decode=True) == str(path).encode()
    assert (second.get_filename(), second.get_content_type()) == ("a%22.png", "image/png")
    assert second.get_payload(decode=True) == b"\x00\xff"


@pytest.mark.parametrize(
    "file",
    [
        {},
        {"text": "a", "base64": "AA=="},
        {"base64": "?"},
        {"text": "a", "content_type": "a/b\r\nX: 1"},
        {"path": "a"},
    ],
)
def test_a_malformed_file_is_refused(file):
    assert not Api(posting(record(file=BINARY), "multipart/form-data")).accepts(body={"file": file})


@pytest.mark.parametrize(
    ("declared", "schema", "value", "sent_as", "content"),
    [
        ("text/plain", TEXT, "é", "text/plain", "é".encode()),
        ("application/xml", record(a=TEXT), "<a/>", "application/xml", b"<a/>"),
        ("application/json", TEXT, "a", "application/json", b'"a"'),
        ("*/*", record(a=INTEGER), {"a": 1}, "application/json", b'{"a":1}'),
        ("*/*", TEXT, "raw", "application/octet-stream", b"raw"),
        ("image/png", TEXT | {"format": "byte"}, "AP8=", "image/png", b"AP8="),
        (FORM, {"type": "array"}, {"a": [1, 2]}, FORM, b"a=1&a=2"),
        (FORM, record(a=record()), {"a": {}}, FORM, b"a=%7B%7D"),
        ("image/png", BINARY, {"base64": "AP8="}, "image/png", b"\x00\xff"),
        ("image/*", {}, {"text": "a", "content_type": "image/gif"}, "image/gif", b"a"),
    ],
)
async def test_bodies(declared, schema, value, sent_as, content):
    request = await Api(posting(schema, declared)).sent(body=value)
    assert (request.headers["content-type"], request.content) == (sent_as, content)


async def test_swagger_form_data_becomes_multipart_when_it_has_a_file():
    tags = {"name": "tags", "in": "formData", "type": "array", "items": TEXT}
    file = {"name": "file", "in": "formData", "type": "file", "required": True}
    form = await Api(document(method="post", version="2.0", parameters=[tags])).sent(
        body={"tags": LIST}
    )
    upload = await Api(document(method="post", version="2.0", parameters=[tags, file])).sent(
        body={"tags": LIST, "file": "hello"}
    )
    assert form.content == b"tags=blue,black"
    assert [part.get_payload(decode=True) for part in parts(upload)] == [b"blue,black", b"hello"]


async def test_the_server_comes_from_the_innermost_level_unless_base_url_is_given():
    server = {"url": "https://{zone}.example.test/v2/", "variables": {"zone": {"default": "eu"}}}
    source = document(servers=[server])
    for options, url in [
        ({}, "https://eu.example.test/v2/things"),
        ({"server_variables": {"zone": "us"}}, "https://us.example.test/v2/things"),
        ({"base_url": "http://local.test/x"}, "http://local.test/x/things"),
        (
            {"client_options": {"base_url": "http://local.test", "params": {"v": 2}}},
            "http://local.test/things?v=2",
        ),
    ]:
        assert (await Api(source, **options).sent()).url == url


async def test_a_missing_server_is_a_problem_and_a_clear_failure():
    api = Api(document(root={"servers": []}))
    assert "base_url=" in str(api.controller.problems[0])
    with pytest.raises(ValueError, match="base_url="):
        await api.call()
