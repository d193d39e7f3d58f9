"""Text goes as text, and what a model cannot read is refused before it is recorded."""

import base64

import pytest

from agentica_graph import Config, ConfigurationError, Limits, MicroAgentica, Vendor, build_graph
from agentica_graph._data.histories import new_entry
from agentica_graph.cli import checkup
from agentica_graph.testing import ScriptedModel, says
from tests.model.support import DONE, refusal
from tests.providers.servers.deepseek import DeepSeek
from tests.providers.servers.openai import OpenAIChat
from tests.providers.support import every_provider, played
from tests.wire import ModelServer

ORDERS = "id,name\n7,Zoë\n"
READS_PDF = ("OpenAIChat", "OpenAIResponses", "Azure", "Anthropic", "Gemini", "Bedrock", "Mistral")


def file(name, content):
    inline = {"type": "base64", "name": name, "data": base64.b64encode(content).decode()}
    return {"type": "file", "file": inline}


ARCHIVE, REPORT = file("a.zip", b"PK\3\4\0\0"), file("my report.v2.pdf", b"%PDF-1.4 plain")


@every_provider
def test_each_provider_reads_text_files_and_refuses_the_rest_before_any_request(kind):
    model = {"model": "mistral-large-latest"} if kind.__name__ == "Mistral" else {}
    with played(kind, plan="micro", reasons=False, model=model) as (server, trial):
        agent = trial.agent()
        for part in [ARCHIVE, *[REPORT] * (kind.__name__ not in READS_PDF)]:
            with pytest.raises(
                ConfigurationError, match=f"cannot read the file '{part['file']['name']}'"
            ):
                agent.conversate(["Read this", part])
        assert not agent.histories and not server.requests
        reports = [REPORT, REPORT] * (kind.__name__ in READS_PDF)
        agent.conversate([file("orders.csv", ORDERS.encode()), *reports])
    [said] = server.heard[0].messages
    assert "orders.csv" in said.text and "7,Zoë" in said.text and not server.refusals
    assert said.attachments == ["application/pdf"] * len(reports)


@pytest.mark.parametrize("name", ["a.csv", "A.CSV", "a.md", "a.json", "a.svg", "a.ts", "Makefile"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_text_file_reads_the_same_however_it_was_saved(tmp_path, name, encoding):
    (path := tmp_path / name).write_text(ORDERS, encoding=encoding, newline="\r\n")
    model = ScriptedModel(says("Read."))
    turn = MicroAgentica(model).conversate(["Look", path])
    assert f'Look\n<file name="{name}">\n{ORDERS}</file>' in model.requests[0].text
    assert (turn[0].text, turn[0].contents[1].type) == ("Look", "file")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(ORDERS.encode("cp1252"), "Save it as UTF-8 text"), (b"7\n" * 300, "raise Limits")],
)
def test_text_that_cannot_be_read_or_cannot_fit_is_refused_with_the_cause(content, cause):
    agent = MicroAgentica(ScriptedModel(), config=Config(limits=Limits(context_tokens=100)))
    with pytest.raises(ConfigurationError, match=cause):
        agent.conversate(file("orders.csv", content))


def test_a_refused_message_leaves_a_pause_and_the_bare_graph_as_they_were():
    with played(OpenAIChat) as (_, trial):
        agent = trial.agent(approve="writes")
        agent.conversate(checkup.FREE_SEAT)
        with pytest.raises(ConfigurationError, match="zip"):
            agent.conversate(ARCHIVE)
        trial.expect(agent.resume(approve=True), ("reserve_seat", "4B"))
        recorded = len(agent.histories)
        with pytest.raises(ConfigurationError, match="zip"):
            agent.graph.invoke(
                {"prompt": [ARCHIVE]}, {"configurable": {"thread_id": agent.thread_id}}
            )
        assert len(agent.histories) == recorded


def test_a_model_that_sees_no_images_refuses_one_unless_the_user_knows_better():
    with played(DeepSeek, model={"model": "deepseek-v4-pro"}) as (server, trial):
        with pytest.raises(ConfigurationError, match=r"Vendor\(attachments="):
            checkup.image(trial)
        vendor = Vendor(server.model(model="deepseek-v4-pro"), attachments=["image/*"])
        build_graph(vendor).compile().invoke({"prompt": [checkup.red_square()]})
    assert "image_url" in str(server.requests[0].body)


def test_a_saved_conversation_with_a_file_that_cannot_be_read_carries_on():
    earlier = [new_entry("userMessage", contents=[ARCHIVE])]
    with played(OpenAIChat, plan="micro") as (server, trial):
        assert trial.agent(histories=earlier).conversate("Hi").text == "Hello."
    assert "a.zip" in server.heard[0].messages[0].text and not server.refusals


def test_a_file_uploaded_to_one_provider_is_not_named_to_its_fallback():
    uploaded = {"type": "file", "file": {"type": "id", "id": "file-abc"}}
    with ModelServer(refusal("Down", 503)) as one, ModelServer(DONE) as other:
        MicroAgentica(one.model().with_fallbacks([other.model()])).conversate(["Read", uploaded])
    assert "file-abc" in str(one.requests) and "file-abc" not in str(other.requests)
