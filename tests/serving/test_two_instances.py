"""Two instances of Aegra over one Postgres and one Redis, used through langgraph-sdk."""

import asyncio
import subprocess
from datetime import UTC, datetime, timedelta

import httpx
import jwt
import psutil
import pytest
from langgraph_sdk.errors import ConflictError, PermissionDeniedError

from deploy.stack import POSTGRES, SERVING
from tests.serving.bank import API_TOKENS, DONE, GREETING
from tests.serving.fleet import new_thread, run, saying, status_of_run, transcript, until

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def urls(fleet):
    return fleet.add_instance(), fleet.add_instance()


@pytest.fixture
def first(urls, connect):
    return connect(urls[0])


@pytest.fixture
def second(urls, connect):
    return connect(urls[1])


@pytest.fixture
def bob(urls, connect):
    return connect(urls[1], "bob")


def pending_in(parts):
    [interrupt] = next(part.data for part in parts if "__interrupt__" in part.data)["__interrupt__"]
    return interrupt["value"]["pending"]


async def test_the_answer_streams_word_by_word(first, second):
    thread = await new_thread(first)

    parts = await run(first, thread, saying("Hi"), stream_mode=["messages-tuple", "custom"])

    words = [part.data[0]["content"] for part in parts if part.event == "messages"]
    assert words == ["Hello, ", "how ", "can ", "I ", "help?"]
    events = [part.data["type"] for part in parts if part.event == "custom"]
    assert [each for each in events if "Message" in each] == ["userMessage", "assistantMessage"]
    assert await transcript(second, thread) == ["Hi", GREETING]


async def test_a_run_started_on_one_instance_streams_from_the_other(fleet, first, second):
    thread = await new_thread(first)
    with fleet.bank.holding("Joy"):
        started = await first.runs.create(
            thread, "unattended", input=saying("Pay Joy"), stream_mode="messages-tuple"
        )
        stream = second.runs.join_stream(thread, started["run_id"])
        assert (await anext(stream)).event == "metadata"

    assert "".join([p.data[0]["content"] async for p in stream if p.event == "messages"]) == DONE


@pytest.mark.parametrize("decision", [True, False])
async def test_an_approval_asked_on_one_instance_is_answered_on_the_other(
    fleet, first, second, decision
):
    thread, payee = await new_thread(first), f"Amy {decision}"
    [call] = pending_in(await run(first, thread, saying(f"Pay {payee}")))
    assert call["arguments"] == {"body": {"payee": payee}}
    assert not fleet.bank.payments[payee]

    await run(second, thread, command={"resume": {call["id"]: decision}})

    assert len(fleet.bank.payments[payee]) == decision
    assert (await first.threads.get(thread))["status"] == "idle"


async def test_a_second_turn_on_a_busy_thread_is_refused_and_can_be_sent_again(
    fleet, first, second
):
    thread = await new_thread(first)
    with fleet.bank.holding("Ben"):
        paying = asyncio.create_task(run(first, thread, saying("Pay Ben"), "unattended"))
        await until(lambda: fleet.bank.payments["Ben"])
        # Any instance may take a run from the queue. So many reach both.
        rivals = [run(second, thread, saying("Hi"), "unattended") for _ in range(8)]
        refusals = await asyncio.gather(*rivals)
    await paying
    await run(second, thread, saying("Hi"), "unattended")

    errors = [part.data["error"] for parts in refusals for part in parts if part.event == "error"]
    # Aegra's stream can miss the error of a run that fails at once. The run's record has it.
    assert set(errors) == {"ThreadBusy"}
    failed = [each for each in await first.runs.list(thread) if each["status"] == "error"]
    assert ["Another turn is running" in each["error_message"] for each in failed] == [True] * 8
    assert await transcript(first, thread) == ["Pay Ben", DONE, "Hi", GREETING]


async def test_turns_sent_together_are_each_kept_whole_or_refused(fleet, first, second):
    thread = await new_thread(first)
    payees = [f"Rival {number}" for number in range(6)]

    statuses = await asyncio.gather(
        *(
            status_of_run(client, thread, saying(f"Pay {payee}"), "unattended")
            for client, payee in zip([first, second] * 3, payees, strict=True)
        )
    )

    kept = [payee for payee, status in zip(payees, statuses, strict=True) if status == "success"]
    said = await transcript(first, thread)
    assert kept
    assert sorted(said[::2]) == [f"Pay {payee}" for payee in kept]
    assert said[1::2] == [DONE] * len(kept)
    assert [len(fleet.bank.payments[payee]) for payee in payees] == [p in kept for p in payees]


async def test_a_pause_outlives_a_refused_message(fleet, first):
    thread = await new_thread(first)
    [call] = pending_in(await run(first, thread, saying("Pay Pia")))
    assert await status_of_run(first, thread, {"prompt": " "}) == "error"

    # Aegra takes a resume only straight after a pause, so the question is asked again.
    checkpoint = (await first.threads.get_state(thread))["checkpoint"]
    assert pending_in(await run(first, thread, checkpoint=checkpoint)) == [call]
    await run(first, thread, command={"resume": {call["id"]: True}})

    assert len(fleet.bank.payments["Pia"]) == 1


async def test_a_call_is_stored_before_it_is_made_whatever_the_client_asks(fleet, first, second):
    thread = await new_thread(first)
    with fleet.bank.holding("Dee"):
        paying = asyncio.create_task(
            run(first, thread, saying("Pay Dee"), "unattended", durability="exit")
        )
        await until(lambda: fleet.bank.payments["Dee"])
        state = await second.threads.get_state(thread)
    await paying

    assert state["next"] == ["execute"]
    assert [call["name"] for call in state["values"]["calls"]] == ["pay"]


async def test_each_user_calls_with_their_own_credential_which_is_stored_nowhere(fleet, first, bob):
    for client, payee in ((first, "Cat"), (bob, "Cy")):
        thread = await new_thread(client)
        await run(client, thread, saying(f"Pay {payee}"), stream_mode=["values", "debug"])
        await run(client, thread, command={"resume": True}, context={"api_token": "made-up"})

    assert fleet.bank.payments["Cat"] == [f"Bearer {API_TOKENS['ada']}"]
    assert fleet.bank.payments["Cy"] == [f"Bearer {API_TOKENS['bob']}"]
    places = [
        subprocess.check_output(
            [POSTGRES / "pg_dump", fleet.settings["DATABASE_URL"]],
            env={"PGOPTIONS": "-c bytea_output=escape"},
        ),
        redis_contents(fleet),
    ]
    assert all(b"Pay Cat" in place and b"[redacted]" in place for place in places)
    places += [log.read_bytes() for log in fleet.folder.glob("*.log")]
    secrets = [*API_TOKENS.values(), fleet.token_for("ada"), fleet.token_for("bob")]
    assert not [secret for secret in secrets for place in places if secret.encode() in place]


def redis_contents(fleet):
    url = fleet.settings["REDIS_URL"].replace("//:", "//default:")
    for command in (["config", "set", "rdbcompression", "no"], ["save"]):
        subprocess.run([SERVING / "redis-cli", "-u", url, *command], check=True)
    return (fleet.folder / "dump.rdb").read_bytes()


async def test_a_user_with_no_credential_makes_no_call(fleet, urls, connect):
    eve = connect(urls[0], "eve")
    thread = await new_thread(eve)

    await run(eve, thread, saying("Pay Eli"), "unattended", context={"api_token": "made-up"})

    histories = (await eve.threads.get_state(thread))["values"]["histories"]
    assert [each["success"] for each in histories if each["type"] == "execute"] == [False]
    assert not fleet.bank.payments["Eli"]


async def test_one_user_cannot_reach_the_thread_of_another(fleet, first, bob):
    thread = await new_thread(first)
    run_id = (await run(first, thread, saying("Pay Sam")))[0].data["run_id"]
    before = await first.threads.get_state(thread)

    async def join_stream():
        return [part async for part in bob.runs.join_stream(thread, run_id, last_event_id="-1")]

    for attempt in (
        lambda: bob.threads.get(thread),
        lambda: bob.threads.get_state(thread),
        lambda: bob.threads.get_state(thread, checkpoint=before["checkpoint"]),
        lambda: bob.threads.get_history(thread),
        lambda: bob.threads.update(thread, metadata={"owner": "bob"}),
        lambda: bob.threads.update_state(thread, saying("Hi")),
        lambda: bob.threads.delete(thread),
        lambda: bob.runs.get(thread, run_id),
        lambda: bob.runs.join(thread, run_id),
        join_stream,
        lambda: bob.runs.cancel(thread, run_id),
        lambda: bob.runs.delete(thread, run_id),
        lambda: bob.runs.create(thread, "agent", input=saying("Hi")),
        lambda: bob.runs.wait(thread, "agent", command={"resume": True}),
        lambda: run(bob, thread, command={"resume": True}),
        lambda: bob.http.post(f"/threads/{thread}/stream/events", json={"channels": ["values"]}),
        lambda: bob.http.post(f"/threads/{thread}/commands", json={"id": 1, "method": "run.start"}),
    ):
        with pytest.raises(httpx.HTTPStatusError) as refusal:
            await attempt()
        assert refusal.value.response.status_code == 404
    with pytest.raises(ConflictError):
        await bob.threads.create(thread_id=thread, if_exists="do_nothing")

    assert await bob.runs.list(thread) == []
    assert thread not in [each["thread_id"] for each in await bob.threads.search(limit=100)]
    assert thread in [each["thread_id"] for each in await first.threads.search(limit=100)]
    assert await first.threads.get_state(thread) == before
    assert not fleet.bank.payments["Sam"]


async def test_naming_another_user_or_their_thread_in_a_run_changes_nothing(fleet, first, bob):
    hers, his = await new_thread(first), await new_thread(bob)
    await run(first, hers, saying("My secret"))
    names = {"thread_id": hers, "user_id": "ada", "langgraph_auth_user": {"identity": "ada"}}

    await run(
        bob, his, saying("Pay Max"), "unattended", config={"configurable": names}, checkpoint=names
    )

    assert fleet.bank.payments["Max"] == [f"Bearer {API_TOKENS['bob']}"]
    assert await transcript(bob, his) == ["Pay Max", DONE]
    assert await transcript(first, hers) == ["My secret", GREETING]
    assert "My secret" not in str(await bob.threads.get_history(his, checkpoint=names))


async def test_users_may_look_at_the_agent_and_not_change_it(first):
    [agent] = await first.assistants.search(graph_id="agent")

    drawing = await first.assistants.get_graph(agent["assistant_id"])
    assert {"select", "call", "execute"} <= {node["id"] for node in drawing["nodes"]}
    schemas = await first.assistants.get_schemas(agent["assistant_id"])
    assert list(schemas["input_schema"]["properties"]) == ["messages", "prompt"]
    with pytest.raises(PermissionDeniedError):
        await first.assistants.delete(agent["assistant_id"])
    with pytest.raises(PermissionDeniedError):
        await first.crons.create("agent", schedule="* * * * *", input=saying("Hi"))


def test_a_request_needs_a_valid_token(fleet, urls):
    secret, soon = fleet.settings["AGENT_JWT_SECRET"], datetime.now(UTC) + timedelta(hours=1)

    def status(claims, key=secret, algorithm="HS256"):
        headers = {"Authorization": f"Bearer {jwt.encode(claims, key, algorithm)}"}
        return httpx.post(f"{urls[0]}/threads", json={}, headers=headers).status_code

    assert status({"sub": "ada", "exp": soon}) == 200
    assert httpx.post(f"{urls[0]}/threads", json={}).status_code == 401
    assert status({"sub": "ada", "exp": soon}, key="another" * 8) == 401
    assert status({"sub": "ada", "exp": soon}, key=None, algorithm="none") == 401
    assert status({"sub": "ada", "exp": soon - timedelta(hours=2)}) == 401
    assert status({"sub": "ada"}) == 401
    assert status({"sub": "", "exp": soon}) == 401


def test_every_server_listens_on_loopback_only(fleet, urls):
    for process in fleet.processes.values():
        sockets = psutil.Process(process.pid).net_connections()
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
