import json
import logging

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from agentica_graph import Agentica, ClassController, MicroAgentica, ModelError
from agentica_graph.testing import ScriptedModel, calls
from tests.office import mails
from tests.providers.support import every_provider, played
from tests.wire import ModelServer


@pytest.fixture(scope="module")
def exporter():
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    yield exporter
    exporter.shutdown()


@pytest.fixture
def spans(exporter):
    exporter.clear()
    return lambda: sorted(exporter.get_finished_spans(), key=lambda span: span.start_time)


@pytest.mark.parametrize("is_async", [False, True])
async def test_a_turn_is_a_tree_of_nodes_requests_and_calls(office, spans, caplog, is_async):
    caplog.set_level(logging.DEBUG, "agentica_graph")
    with ModelServer(*mails("private-kim")) as server:
        agent = Agentica(server.model(), office.controllers(), thread_id="7")
        await agent.aconversate("private-words") if is_async else agent.conversate("private-words")

    names = {span.context.span_id: span.name for span in spans()}
    assert [(span.parent and names[span.parent.span_id], span.name) for span in spans()] == [
        (None, "invoke_agent"),
        ("invoke_agent", "node receive"),
        ("invoke_agent", "node select"),
        ("node select", "chat scripted"),
        ("invoke_agent", "node call"),
        ("node call", "chat scripted"),
        ("invoke_agent", "node validate"),
        ("invoke_agent", "node execute"),
        ("node execute", "execute_tool send_mail"),
        ("invoke_agent", "node describe"),
        ("node describe", "chat scripted"),
    ]
    assert spans()[0].attributes["gen_ai.conversation.id"] == "7"
    assert dict(spans()[3].attributes) == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "scripted",
        "gen_ai.response.finish_reasons": ("tool_calls",),
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.output_tokens": 20,
        "agentica_graph.stage": "select",
    }
    assert "execute_tool send_mail took" in caplog.text
    assert "private" not in caplog.text + "".join(span.to_json() for span in spans())


def test_content_is_there_when_it_is_asked_for(office, spans, monkeypatch):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
    office.agent(*mails()).conversate("Mail Kim")

    call, request = spans()[-3].attributes, spans()[-1].attributes
    assert (call["gen_ai.tool.call.arguments"], call["gen_ai.tool.call.result"]) == (
        '{"to":"kim"}',
        '"sent"',
    )
    kinds = [
        part["type"]
        for each in json.loads(request["gen_ai.input.messages"])
        for part in each["parts"]
    ]
    assert kinds == ["text", "text", "tool_call", "tool_call_response"]
    assert json.loads(request["gen_ai.output.messages"])[0]["parts"][0]["content"] == "Sent."


def test_a_failure_has_its_type_and_not_its_message_and_a_pause_is_none(office, spans):
    def fail() -> None:
        raise KeyError("private")

    model = ScriptedModel(calls("fail"), ValueError("private"))
    with pytest.raises(ModelError):
        MicroAgentica(model, [ClassController("own", [fail])]).conversate("Go")
    office.agent(*mails()[:2], config={"approve": "writes"}).conversate("Mail Kim")

    failed = {span.name: span.attributes["error.type"] for span in spans() if not span.status.is_ok}
    assert failed.pop("execute_tool fail") == "KeyError"
    assert failed == dict.fromkeys(["invoke_agent", "node describe", "chat"], "ProviderError")
    assert "private" not in "".join(span.to_json() for span in spans())


@every_provider
def test_a_provider_has_its_well_known_name(spans, kind):
    names = {"OpenAIChat": "openai", "OpenAIResponses": "openai", "Azure": "azure.ai.openai"}
    names |= {"Gemini": "gcp.gemini", "Bedrock": "aws.bedrock", "Mistral": "mistral_ai"}
    with played(kind, plan="micro", reasons=False) as (_, trial):
        trial.agent().conversate("Hi")
    [request] = [span for span in spans() if span.name.startswith("chat ")]
    expected = names.get(kind.__name__, kind.__name__.lower())
    assert request.attributes["gen_ai.provider.name"] == expected
