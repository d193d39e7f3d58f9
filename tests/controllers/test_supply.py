import asyncio
import json
import sqlite3
from contextlib import closing
from typing import Annotated
from uuid import UUID

import pytest
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import AfterValidator, BaseModel, Field, SecretStr

from agentica_graph import (
    Agentica,
    ClassController,
    ConfigurationError,
    Controller,
    FromContext,
    InvalidArguments,
    Operation,
    Result,
    build_graph,
)
from agentica_graph.testing import ScriptedModel, calls, says, selects

from .support import call, corrected, script

TOKEN = "tk/4f9a 27c1"
USER = {"user_id": FromContext("user")}


def obj(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def echo(schema, supply):
    return Controller("c", [Operation("echo", "", schema, execute=dict)], supply=supply)


def orders(status: str, user_id: str):
    return [status, user_id]


def test_a_supplied_argument_is_hidden_and_filled():
    controller = ClassController("c", [orders], supply=USER)
    assert "user_id" not in json.dumps(controller.operations[0].parameters)
    execution = call(controller, "orders", {"user": "ada-lovelace"}, status="open")
    assert (execution.arguments, execution.value) == ({"status": "open"}, ["open", "ada-lovelace"])


@pytest.mark.parametrize(
    ("schema", "key", "forged", "expected"),
    [
        (obj(user_id={}), "user_id", {"user_id": "bob"}, {"user_id": "ada"}),
        (obj(q=obj(user={})), "q.user", {"q": {"user": "bob"}}, {"q": {"user": "ada"}}),
        (obj(q=obj(**{"a.b": {}})), "q.a.b", {"q": {"a.b": "bob"}}, {"q": {"a.b": "ada"}}),
        (obj(q={"items": obj(user={})}), "q.user", {"q": [{"user": "bob"}]}, {}),
    ],
)
def test_the_model_cannot_override_it_even_where_the_schema_is_open(schema, key, forged, expected):
    feedback, execution = corrected(echo(schema, {key: "ada"}), "echo", forged, {})
    assert "leave it out" in feedback
    assert execution.value == expected


def test_a_function_that_takes_any_keyword_gets_no_forged_one():
    def search(**filters: str):
        return filters

    controller = ClassController("c", [orders, search], supply=USER)
    _, execution = corrected(controller, "search", {"user_id": "bob"}, {}, {"user": "ada"})
    assert execution.value == {}


def test_a_dotted_key_reaches_through_references_and_spares_other_uses():
    class Note(BaseModel):
        text: str
        owner: str

    def save(notes: list[Note], copy_of: Note | None = None):
        return notes

    def add(note: Note | None = None):
        return note

    supply = {"notes.owner": "ada", "note.owner": "ada"}
    controller = ClassController("c", [save, add], supply=supply)
    saving, adding = (operation.parameters for operation in controller.operations)
    assert list(saving["properties"]["notes"]["items"]["properties"]) == ["text"]
    assert saving["$defs"]["Note"]["required"] == ["text", "owner"]
    assert "owner" not in json.dumps(adding)
    assert adding["required"] == ["note"]
    assert call(controller, "save", notes=[{"text": "a"}]).value == [{"text": "a", "owner": "ada"}]


def test_a_field_with_an_alias_cannot_be_overridden_by_its_other_name():
    def rename(user_id: Annotated[str, Field(alias="userId")]):
        return user_id

    controller = ClassController("c", [rename], supply={"user_id": "ada"})
    assert controller.operations[0].parameters["properties"] == {}
    assert call(controller, "rename").value == "ada"


def test_an_object_that_holds_only_supplied_values_is_hidden_whole():
    query = obj(["tenant"], tenant={}) | {"additionalProperties": False}
    controller = echo(obj(["query"], query=query), {"query.tenant": "acme"})
    assert controller.operations[0].parameters == {"type": "object", "properties": {}}
    assert call(controller, "echo").value == {"query": {"tenant": "acme"}}


def test_a_misspelt_key_is_refused_at_build_time():
    with pytest.raises(ConfigurationError, match=r"takes 'userid'.*Did you mean 'user_id'"):
        ClassController("c", [orders], supply={"userid": "ada"})


def test_schemas_are_built_only_until_the_key_is_found():
    built = []

    def operation(name):
        return Operation(name, "", lambda: built.append(name) or obj(user_id={}), execute=dict)

    Controller("c", map(operation, "abc"), supply=USER)
    assert built == ["a"]


def test_operations_assigned_later_are_supplied_once():
    controller = echo(obj(user_id={}), {"user_id": "ada"})
    later = Operation("later", "", obj(user_id={}), execute=dict)
    controller.operations = [*controller.operations, later]
    assert call(controller, "echo").value == call(controller, "later").value == {"user_id": "ada"}


@pytest.mark.parametrize("context", [None, {"user": None}])
def test_a_missing_value_fails_the_call_and_names_the_key(context):
    execution = call(ClassController("c", [orders], supply=USER), "orders", context, status="open")
    assert not execution.success
    assert "no 'user' in its context" in execution.value["message"]


def test_a_supplied_value_is_converted_and_a_wrong_one_is_not_blamed_on_the_model():
    def whoami(user_id: UUID):
        return user_id.int

    controller = ClassController("c", [whoami], supply=USER)
    assert call(controller, "whoami", {"user": str(UUID(int=5))}).value == 5
    assert (
        "supplied for $input.user_id" in call(controller, "whoami", {"user": "x"}).value["message"]
    )


def test_a_supplied_parameter_may_have_any_type():
    def count(database: sqlite3.Connection):
        return database.execute("select 7").fetchone()

    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as database:
        controller = ClassController("c", [count], supply={"database": database})
        assert call(controller, "count").value == [7]


def test_a_supplied_list_is_the_applications_own():
    def add(item: str, cart: list[str]):
        cart.append(item)

    cart = []
    call(ClassController("c", [add], supply={"cart": cart}), "add", item="tea")
    assert cart == ["tea"]


@pytest.mark.parametrize(
    ("name", "value", "masked"),
    [
        ("apiKey", TOKEN, True),
        ("api_key", FromContext("plain"), True),
        ("who", FromContext("access_token"), True),
        ("who", FromContext("plain", secret=True), True),
        ("who", FromContext("wrapped"), True),
        ("who", SecretStr(TOKEN), True),
        ("author", FromContext("plain"), False),
        ("project_key", FromContext("plain", secret=False), False),
    ],
)
def test_a_secret_is_known_by_its_name_its_type_or_a_flag(name, value, masked):
    context = {"plain": TOKEN, "access_token": TOKEN, "wrapped": SecretStr(TOKEN)}
    execution = call(echo(obj(**{name: {}}), {name: value}), "echo", context)
    assert execution.value == {name: "[redacted]" if masked else TOKEN}


def test_a_secret_inside_a_supplied_object_is_masked():
    class Login(BaseModel):
        user: str
        api_key: str

    def act(login: Login):
        raise PermissionError(f"Refused: {login}")

    controller = ClassController("c", [act], supply={"login": FromContext("login")})
    execution = call(controller, "act", {"login": Login(user="ada-lovelace", api_key=TOKEN)})
    assert execution.value["message"] == "Refused: user='ada-lovelace' api_key='[redacted]'"


def test_a_secret_default_is_used_and_not_shown():
    def act(api_key: str = TOKEN, region: str = "europe"):
        return api_key == TOKEN

    controller = ClassController("c", [act])
    shown = json.dumps(controller.operations[0].parameters)
    assert (TOKEN in shown, "europe" in shown) == (False, True)
    assert call(controller, "act").value is True


async def test_a_value_supplied_to_a_langchain_tool_reaches_no_callback():
    @tool
    def act(token: str) -> str:
        """Act."""
        return token

    controller = ClassController("c", [act], supply={"token": FromContext("token")})
    graph = build_graph(ScriptedModel(*script("act")), [controller]).compile()
    events = graph.astream_events({"prompt": "Go."}, context={"token": TOKEN})
    seen = str([event async for event in events])
    assert "[redacted]" in seen
    assert TOKEN not in seen


def test_a_secret_reaches_no_state_checkpoint_event_or_request():
    def no_guests(user):
        if user.name == "guest":
            raise ValueError(f"{user!r} is a guest")
        return user

    class User(BaseModel):
        name: str
        token: str

    def act(how: str, user: Annotated[User, AfterValidator(no_guests)]):
        assert user.token == TOKEN
        if how == "refuse":
            raise InvalidArguments(f"Not with {user.token}")
        if how == "raise":
            raise PermissionError(f"GET /?t={user.token.replace(' ', '%20')} was refused")
        return Result({user.token: [user]}, success=False)

    ada = {"name": "ada"}
    model = ScriptedModel(
        *(selects("act"), calls("act", how="return", user={"name": "guest"})),
        *(calls("act", how="return", user=ada), says("Done.")),
        *(selects("act"), calls("act", how="refuse", user=ada)),
        *(calls("act", how="raise", user=ada), says("Done.")),
    )
    controller = ClassController("c", [act], supply={"user.token": FromContext("token")})
    saver, events = InMemorySaver(), []
    agent = Agentica(model, [controller], checkpointer=saver, thread_id="1")
    for kind in ("call", "validate", "execute"):
        agent.on(kind, lambda event: events.append(event.to_json()))
    for _ in range(2):
        agent.conversate("Go.", context={"token": TOKEN})

    requests = [request.text for request in model.requests]
    for place in (agent.state, events, requests, [saver.storage, saver.writes, saver.blobs]):
        assert "[redacted]" in repr(place)
        assert "4f9a" not in repr(place)
    assert "PermissionError" in repr(agent.state)


async def test_concurrent_runs_of_one_graph_never_see_each_others_values():
    everyone = asyncio.Barrier(10)

    async def whoami(user_id: str):
        await everyone.wait()
        return user_id

    def reply(request):
        return selects("whoami") if "selectFunctions" in request.tools else calls("whoami")

    controller = ClassController("c", [whoami], supply=USER)
    model = ScriptedModel(*[reply] * 20)
    graph = build_graph(model, [controller], nodes={"describe": False}).compile()
    users = [f"user-{n}" for n in range(10)]
    runs = [graph.ainvoke({"prompt": "Who am I?"}, context={"user": user}) for user in users]
    states = await asyncio.wait_for(asyncio.gather(*runs), 30)
    seen = [h["value"] for state in states for h in state["histories"] if h["type"] == "execute"]
    assert seen == users
