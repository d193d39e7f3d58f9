"""The served graph, called as a server calls it."""

import asyncio
from types import SimpleNamespace

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from agentica_graph import (
    AgenticaError,
    ClassController,
    Config,
    ConfigurationError,
    FromContext,
    ThreadBusy,
    ThreadLock,
    build_graph,
)
from agentica_graph.serving import served
from agentica_graph.testing import ScriptedModel, calls, says, selects
from tests.office import mails


def serve(office, *replies, config=None, **options):
    office.model = ScriptedModel(*replies)
    graph = served(build_graph(office.model, office.controllers(), config=config), **options)
    return graph.copy({"checkpointer": InMemorySaver()})


def run(run_id, **settings):
    return {"configurable": {"thread_id": "1", "run_id": run_id, **settings}}


async def test_a_run_that_is_started_again_goes_on_where_it_was(office):
    graph = serve(office, *mails())
    await graph.ainvoke({"prompt": "Mail Kim"}, run("a"), interrupt_after=["execute"])

    state = await graph.ainvoke({"prompt": "Mail Kim"}, run("a"))

    assert office.ran == [("send_mail", "kim")]
    assert state["histories"][-1]["text"] == "Sent."


async def test_a_run_that_is_started_again_waits_for_its_last_instance_to_let_go(office):
    graph = serve(office, *mails())
    await graph.ainvoke({"prompt": "Mail Kim"}, run("a"), interrupt_after=["call"])

    async with ThreadLock(graph.checkpointer, "1"):
        again = asyncio.create_task(graph.ainvoke({"prompt": "Mail Kim"}, run("a")))
        await asyncio.sleep(0.1)
        assert not office.ran
    await again

    assert office.ran == [("send_mail", "kim")]


async def test_an_approval_that_is_sent_again_does_not_approve_the_next_call(office):
    replies = [selects("send_mail"), calls("send_mail", to="kim"), calls("send_mail", to="lee")]
    graph = serve(office, *replies, config=Config(approve="writes", until_done=True))
    await graph.ainvoke({"prompt": "Mail Kim, then Lee"}, run("a"))
    await graph.ainvoke(Command(resume=True), run("b"))

    state = await graph.ainvoke(Command(resume=True), run("b"))

    assert office.ran == [("send_mail", "kim")]
    assert state["__interrupt__"][0].value["pending"][0]["arguments"] == {"to": "lee"}


async def test_a_run_is_not_started_again_after_a_later_one(office):
    graph = serve(office, *mails()[:2], says("Hello."))
    await graph.ainvoke({"prompt": "Mail Kim"}, run("a"), interrupt_after=["execute"])
    await graph.ainvoke({"prompt": "Hi"}, run("b"))

    with pytest.raises(AgenticaError, match="a later one has taken its place"):
        await graph.ainvoke({"prompt": "Mail Kim"}, run("a"))
    assert office.ran == [("send_mail", "kim")]


async def test_a_run_id_in_the_clients_metadata_does_not_swallow_a_message(office):
    graph = serve(office, says("One."), says("Two."))
    for run_id in "ab":
        state = await graph.ainvoke({"prompt": "Hi"}, {**run(run_id), "metadata": {"run_id": "a"}})

    assert state["histories"][-1]["text"] == "Two."


@pytest.mark.parametrize(
    "input",
    [
        {"prompt": "Hi", "ready": True},
        {"prompt": "Hi", "histories": []},
        Command(goto="execute"),
        Command(resume=True, update={"calls": []}),
    ],
)
async def test_a_client_cannot_write_to_the_state_or_skip_a_node(office, input):
    graph = serve(office)

    with pytest.raises(ConfigurationError, match="editable=True"):
        await graph.ainvoke(input, run("a"))
    with pytest.raises(ConfigurationError, match="editable=True"):
        await graph.aupdate_state(run("a"), {"ready": True})
    assert not (await graph.aget_state(run("a"))).values.get("ready")


async def test_an_editable_thread_takes_edits_between_turns(office):
    graph = serve(office, says("Hello."), editable=True)
    await graph.ainvoke({"prompt": "Hi"}, run("a"))

    async with ThreadLock(graph.checkpointer, "1"):
        with pytest.raises(ThreadBusy):
            await graph.aupdate_state(run("b"), {"need": "too early"})
    await graph.aupdate_state(run("b"), {"need": "edited"})

    assert (await graph.aget_state(run("b"))).values["need"] == "edited"


async def from_the_user(user, sent):
    return {"owner": f"{user.identity} in {sent['owner']}"}


@pytest.mark.parametrize(("lookup", "owner"), [(None, "sales"), (from_the_user, "ada in sales")])
async def test_the_context_is_looked_up_or_else_is_the_clients(lookup, owner):
    owners = []

    def note(owner: str) -> None:
        owners.append(owner)

    controller = ClassController("notes", [note], supply={"owner": FromContext("owner")})
    model = ScriptedModel(selects("note"), calls("note"), says("Noted."))
    graph = served(build_graph(model, [controller]), context=lookup)

    await graph.copy({"checkpointer": InMemorySaver()}).ainvoke(
        {"prompt": "Note it"},
        run("a", langgraph_auth_user=SimpleNamespace(identity="ada")),
        context={"owner": "sales"},
    )

    assert owners == [owner]


async def test_a_developers_mistake_names_its_fix():
    builder = build_graph(ScriptedModel())

    with pytest.raises(ConfigurationError, match="uncompiled"):
        served(builder.compile())
    with pytest.raises(ConfigurationError, match="takes a function"):
        served(builder, context={"token": "fixed"})
    with pytest.raises(ConfigurationError, match=r"builder\.compile"):
        await served(builder).ainvoke({"prompt": "Hi"})


async def test_a_message_may_name_the_checkpoint_that_it_follows(office):
    graph = serve(office, says("Hello."), *mails())
    await graph.ainvoke({"prompt": "Hi"}, run("a"))
    head = (await graph.aget_state(run("a"))).config["configurable"]["checkpoint_id"]

    for _ in range(2):
        await graph.ainvoke({"prompt": "Mail Kim"}, run("b", checkpoint_id=head))

    assert office.ran == [("send_mail", "kim")]


async def test_a_run_is_observed_as_a_turn(office, caplog):
    caplog.set_level("DEBUG", "agentica_graph")

    await serve(office, says("Hello.")).ainvoke({"prompt": "Hi"}, run("a"))

    assert caplog.messages[-1].startswith("invoke_agent took")
