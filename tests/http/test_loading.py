import gzip
import json
import os

import pytest
import yaml

from agentica_graph import ConfigurationError, HttpController

from .support import INTEGER, Api, document, parameter, posting, serving

YAML = """\
openapi: 3.0
paths:
  /rates:
    get:
      operationId: 404
      description: |
        Café
        rates
      parameters:
        - name: on
          in: query
          schema: {type: string, enum: [no, 12:30, 2031-04-09, =]}
      responses:
        200: {description: OK}
"""
ALIASED = YAML.replace(
    "schema: {type: string,", "x-base: &base {type: string}\n          schema: {<<: *base,"
)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def is_followed(source, **options):
    """Whether the body's `$ref` reached its target, which asks for an integer."""
    controller = HttpController("api", source, **options)
    followed = controller.operations[0].parameters["properties"]["body"] == INTEGER
    assert followed == (controller.problems == [])
    return followed


@pytest.mark.parametrize("text", [YAML, ALIASED], ids=["plain", "aliased"])
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_yaml_reads_as_its_author_meant(tmp_path, text, encoding, newline):
    (path := tmp_path / "my api.yaml").write_text(text, encoding, newline=newline)
    [operation] = HttpController("api", path).operations
    assert (operation.name, operation.description) == ("_404", "Café\nrates")
    assert operation.parameters["properties"]["query"]["properties"] == {
        "on": {"type": "string", "enum": ["no", "12:30", "2031-04-09", "="]}
    }


def test_a_dict_from_another_yaml_reader_loads_and_is_left_unchanged():
    text = YAML.replace("name: on", "name: day").replace("no, 12:30, 2031-04-09, =", "2031-04-09")
    source = yaml.safe_load(text)
    assert Api(source).accepts(query={"day": "2031-04-09"})
    assert source == yaml.safe_load(text)


def laughs(first, level):
    return "\n".join(
        [
            f"a0: &a0 {first}",
            *(f"a{n}: &a{n} " + level.replace("@", f"*a{n - 1}") for n in range(1, 40)),
        ]
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(b"", "not an OpenAPI document", id="empty"),
        pytest.param(b"<html>Sign in</html>", "not an OpenAPI document", id="page"),
        pytest.param(b"? {a: {b: c}}\n: d", "line 1", id="object as key"),
        pytest.param(b"openapi: 4.0.0", "version", id="version"),
        pytest.param(b'{"openapi": "3.0.0",\n "paths": {', "line", id="cut off"),
        pytest.param(b"openapi: 3.0.0\ninfo: caf\xe9", "Line 2 is not valid UTF-8", id="latin-1"),
        pytest.param(b"[" * 100_000, "nested", id="deep JSON"),
        pytest.param(b"a: " + b"[" * 100_000, "nest", id="deep flow"),
        pytest.param(b"- " * 100_000, "nested", id="deep block"),
        pytest.param(b"a: &a [*a]\nb: *a", "contains itself", id="loop"),
        pytest.param(laughs("[x]", "[@, @, @, @]").encode(), "aliases", id="aliases"),
        pytest.param(laughs("x" * 100_000, "[@, @]").encode(), "aliases", id="aliased text"),
        pytest.param(laughs("{x: 1}", "{<<: [@, @, @]}").encode(), "not an OpenAPI", id="merges"),
    ],
)
def test_an_unusable_file_is_refused_with_its_cause(tmp_path, content, cause):
    (path := tmp_path / "api.yaml").write_bytes(content)
    with pytest.raises(ConfigurationError, match=cause):
        HttpController("api", path)


def test_a_document_past_the_size_limit_is_refused(tmp_path):
    (path := tmp_path / "api.json.gz").write_bytes(gzip.compress(b" " * 2**20) * 65)
    with pytest.raises(ConfigurationError, match="64 MB"):
        HttpController("api", path)


@pytest.mark.parametrize(
    "text",
    [
        '{"openapi": "3.0.0", "paths": {"/a": {}, "/a": {}}}',
        "openapi: 3.0.0\npaths:\n  /a: {}\n  /a: {}",
    ],
)
def test_a_key_written_twice_is_a_problem(tmp_path, text):
    (path := tmp_path / "api").write_text(text)
    [problem] = HttpController("api", path).problems
    assert "'/a' is written twice" in problem.cause


def test_a_flaw_costs_only_its_own_operation():
    source = document(parameters=[{"$ref": "#/components/parameters/Gone"}])
    source["paths"]["/things"] |= {"post": {}, "put": {"x-samchon-human": True}, "gte": {}}
    controller = HttpController("api", source)
    assert [operation.name for operation in controller.operations] == ["post_things"]
    assert controller.hidden == ("PUT /things",)
    assert [(problem.place, problem.skipped) for problem in controller.problems] == [
        ("#/paths/~1things/get/parameters/0", "GET /things"),
        ("#/paths/~1things/gte", None),
    ]


def test_refs_lead_to_sibling_folders_and_back(tmp_path):
    source = posting({"$ref": "../common/my%20types.json#/Count"}, schemas={"Id": INTEGER})
    types = {
        "Count": {"$ref": "#/Other"},
        "Other": {"$ref": "../spec/api.json#/components/schemas/Id"},
    }
    write(tmp_path / "common/my types.json", types)
    path = write(tmp_path / "spec/api.json", source)
    assert is_followed(path)
    assert is_followed(source, document_url=path)
    assert not is_followed(source)


@pytest.mark.parametrize("route", ["relative", "absolute", "uri", "link", "hidden"])
def test_refs_stay_in_the_folder_tree_unless_allowed(tmp_path, route):
    folder = tmp_path / "project/spec"
    outside = write(
        tmp_path / ("project/.private" if route == "hidden" else "outside") / "id.json", INTEGER
    )
    target = {"absolute": str(outside), "uri": outside.as_uri(), "link": "link.json"}
    path = write(
        folder / "api.json", posting({"$ref": target.get(route, os.path.relpath(outside, folder))})
    )
    (folder / "link.json").symlink_to(outside)
    assert not is_followed(path)
    assert is_followed(path, allow_refs=[outside.parent])


def test_refs_reach_no_server_unless_allowed():
    with serving(lambda _: (200, {}, json.dumps(INTEGER).encode())) as (url, seen):
        source = posting({"$ref": f"{url}/types/id.json"})
        assert not is_followed(source)
        assert not is_followed(source, allow_refs=[f"{url}/type"])
        assert HttpController.validate(source)
        assert Api(source, check_requests=True).accepts(body="anything")
        assert seen == []
        assert is_followed(source, allow_refs=[f"{url}/types"])


async def test_a_document_from_a_url_may_refer_to_its_own_origin_only(tmp_path):
    def answer(request):
        if request.path == "/away.json":
            return 302, {"location": f"{other}/id.json"}, b""
        return 200, {}, json.dumps(source if request.path == "/api.json" else INTEGER).encode()

    with serving(answer) as (other, seen_by_other), serving(answer) as (url, _):
        local = write(tmp_path / "id.json", INTEGER).as_uri()
        for target in ("id.json", "away.json", f"{other}/id.json", local):
            source = posting({"$ref": target})
            assert is_followed(f"{url}/api.json") == (target == "id.json")
        assert seen_by_other == []


def test_headers_go_with_the_document_request_only_to_the_api_itself():
    def answer(request):
        return 200 if "x-api-key" in request.headers else 401, {}, json.dumps(document()).encode()

    with serving(answer) as (url, _):
        headers = {"X-Api-Key": "key-123456"}
        assert HttpController("api", f"{url}/api.json", base_url=url, headers=headers).operations
        with pytest.raises(ConfigurationError, match=r"401.*base_url=") as refusal:
            HttpController("api", f"{url}/api.json?token=key-123456", headers=headers)
        assert "key-123456" not in str(refusal.value)


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"tags": ["pets"]}, ["find", "search"]),
        ({"methods": ["patch", "DELETE"]}, ["search", "wipe"]),
        ({"paths": "/admin/*"}, ["wipe"]),
        ({"tags": "pets", "include": lambda op: op.method != "GET"}, ["search"]),
        (
            {"read_only": lambda op: op.name == "search", "include": lambda op: op.read_only},
            ["find", "search"],
        ),
    ],
)
def test_operations_can_be_chosen(options, names):
    source = document("/pets", operationId="find", tags=["pets"])
    source["paths"]["/pets"]["patch"] = {"operationId": "search", "tags": ["pets"]}
    source["paths"]["/admin/all"] = {"delete": {"operationId": "wipe"}}
    assert [op.name for op in HttpController("api", source, **options).operations] == names


@pytest.mark.parametrize(
    "options",
    [
        {"tags": ["typo"]},
        {"methods": ["GTE"]},
        {"base_url": "example.test"},
        {"timeout": 0},
        {"server_variables": {"typo": "a"}},
        {"read_only": True},
        {"auth": "token"},
        {"client": object()},
    ],
)
def test_a_wrong_option_is_named_at_build_time(options):
    with pytest.raises(ConfigurationError, match=f"{next(iter(options))}="):
        HttpController("api", document(parameters=[parameter("q")]), **options)


def test_paths_in_azures_extension_are_not_dropped_in_silence():
    controller = HttpController("api", {**posting(INTEGER), "x-ms-paths": {"/a?b": {"get": {}}}})
    assert "#/x-ms-paths" in [problem.place for problem in controller.problems]
