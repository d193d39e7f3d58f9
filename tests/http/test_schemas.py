import pytest

from agentica_graph._base.jsonvalue import dumps

from .support import INTEGER, TEXT, Api, fits, posting, record, ref

PET = record(["kind"], kind=TEXT) | {"discriminator": {"propertyName": "kind"}}
PETS = {
    "Cat": {"allOf": [ref("Pet"), record(["lives"], lives=INTEGER)]},
    "Dog": {"allOf": [ref("Pet"), record(bark=TEXT)]},
}


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "string", "enum": ["a"], "nullable": True}, None, "b"),
        ({"allOf": [ref("Id")], "nullable": True}, None, "a"),
        ({"type": "integer", "x-nullable": True}, None, "a"),
        ({"type": "number", "maximum": 1, "exclusiveMaximum": False}, 1, 2),
        ({"type": "string", "pattern": r"^[\w-.]+$"}, "a-b.c", "a b"),
        ({"type": "string", "pattern": "/^a+$/"}, "aa", "b"),
        ({"type": "string", "enum": [1, True]}, "true", 1),
        ({"type": "array", "enum": ["a"]}, ["a"], ["b"]),
        ({"type": "Int"}, 1, "a"),
        ({"type": "string", "enum": []}, "a", 1),
        (record(a=TEXT | {"required": True}), {"a": "x"}, {}),
        (record(nullable=TEXT, example=INTEGER, default=TEXT), {"example": 1}, {"example": "a"}),
        ({"allOf": [ref("Stored"), {"required": ["id", "name"]}]}, {"name": "a"}, {}),
        ({"allOf": [ref("Needs"), record(id=ref("Generated"))]}, {"name": "a"}, {}),
        (record(["typo"], a=TEXT) | {"additionalProperties": False}, {"a": "x"}, {"b": "x"}),
        ({"type": "integer", "maximum": "3"}, 3, 4),
        ({"type": "integer", "enum": ["1", "2"]}, 1, "1"),
        (ref("Loop"), 1, "a"),
    ],
)
def test_a_schema_means_what_its_author_meant(schema, good, bad):
    schemas = {
        "Id": INTEGER,
        "Generated": INTEGER | {"readOnly": True},
        "Stored": record(id=ref("Generated"), name=TEXT),
        "Needs": {"required": ["id", "name"]},
        "Loop": {"allOf": [ref("Loop"), INTEGER]},
    }
    api = Api(posting(schema, schemas=schemas))
    assert api.accepts(body=good)
    assert fits(api.operation.compact_parameters, {"body": good})
    assert not api.accepts(body=bad)


@pytest.mark.parametrize(
    ("body", "pet"),
    [
        (ref("Pet"), PET),
        (ref("Pet"), PET | {"oneOf": [ref("Cat"), ref("Dog")]}),
        ({"oneOf": [ref("Cat"), ref("Dog")], "discriminator": {"propertyName": "kind"}}, PET),
    ],
    ids=["inherited", "listed by the parent", "listed by the body"],
)
def test_the_discriminator_picks_the_branch(body, pet):
    api = Api(posting(body, schemas={"Pet": pet, **PETS}))
    assert api.accepts(body={"kind": "Cat", "lives": 9})
    assert api.accepts(body={"kind": "Dog"})
    assert not api.accepts(body={"kind": "Cat"})
    assert not api.accepts(body={"kind": "Dog", "bark": 1})
    assert api.controller.problems == []


def test_keywords_beside_a_ref_count_from_3_1():
    schema, schemas = ref("Id") | {"minimum": 5}, {"Id": INTEGER}
    assert Api(posting(schema, schemas=schemas)).accepts(body=1)
    assert not Api(posting(schema, schemas=schemas, version="3.1.0")).accepts(body=1)


@pytest.mark.parametrize("target", ["#count", "https://schemas.example.test/count"])
def test_a_ref_may_name_an_anchor_or_an_id(target):
    schemas = {"Id": INTEGER | {"$anchor": "count", "$id": "https://schemas.example.test/count"}}
    api = Api(posting({"$ref": target}, schemas=schemas, version="3.1.0"))
    assert (api.accepts(body=1), api.accepts(body="a"), api.requests) == (True, False, [])


def test_a_schema_may_be_nested_up_to_the_limit():
    schema, value = record(**{"a b": INTEGER}), {"a b": 1}
    for _ in range(115):
        schema, value = {"type": "array", "items": schema}, [value]
    api = Api(posting(schema))
    assert api.accepts(body=value)
    assert fits(api.operation.compact_parameters, {"body": value})


def test_a_chain_of_references_may_be_longer_than_the_stack():
    schemas = {f"S{n}": record(["next"], next=ref(f"S{n + 1}")) for n in range(1500)}
    api = Api(posting(ref("S0"), schemas=schemas | {"S1500": TEXT}), schema_budget=10**6)
    assert len(api.operation.parameters["$defs"]) == 1500
    assert api.operation.compact_parameters["required"] == ["body"]


@pytest.mark.parametrize("budget", [200, 1000, 4000, 12_000])
def test_the_model_sees_a_schema_within_the_budget_and_the_full_one_validates(budget):
    wordy = INTEGER | {"description": "A long story. " * 50}
    inner = record(**{f"leaf{n}": wordy for n in range(30)})
    schema = record(["name"], name=TEXT, **{f"part{n}": inner for n in range(30)})
    api = Api(posting(schema), schema_budget=budget)
    shown = api.operation.compact_parameters

    assert len(dumps(shown)) <= budget
    assert shown["properties"]["body"]["properties"]["name"] == TEXT
    assert fits(shown, {"body": {"name": "a", "part3": {"leaf4": 1}}})
    assert not api.accepts(body={"name": "a", "part3": {"leaf4": "one"}})
