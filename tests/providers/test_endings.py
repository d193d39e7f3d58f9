"""A reply that ends early is told as what it is, at whichever stage it comes."""

from dataclasses import replace

import pytest

from agentica_graph import Vendor
from agentica_graph.testing import calls, cancels, says, selects
from tests.office import mails, saved, stacked
from tests.providers.servers.base import Answer
from tests.providers.servers.gemini import Gemini
from tests.providers.servers.openai import Azure
from tests.providers.support import checkup, every_provider, first, played

TOLD = {"refusal": "refused", "content_filter": "content filter", "length": "token limit"}
every_ending = pytest.mark.parametrize("reason", TOLD)


def ended(reply, reason):
    return replace(reply, finish_reason=reason)


@every_ending
@pytest.mark.parametrize("stage", ["select", "call", "correct", "describe"])
def test_the_turn_stops_after_that_one_request_and_says_what_ran(office, reason, stage):
    select, call, _ = mails()
    before = {"select": [], "call": [select], "describe": [select, call]}
    script = before.get(stage, [select, calls("send_mail")])
    agent = office.agent(*script, ended(says(), reason), says("Hello."))
    turn = agent.conversate("Mail Kim")

    assert TOLD[reason] in turn.text and turn.text.startswith("I had to stop")
    assert len(office.ran) == (stage == "describe")
    assert ("send_mail" in turn.text) == (stage != "select")
    assert agent.token_usage.aggregate.total > 0
    assert agent.conversate("Hi").text == "Hello."


@pytest.mark.parametrize("reply", [ended(says(), "refusal"), ended(says("Well, I"), "length")])
def test_a_pick_does_not_run_if_the_model_could_not_say_whether_it_is_withdrawn(office, reply):
    agent = office.agent(selects("book_room"), says("For how many?"), reply)
    agent.conversate("Book a room")

    assert TOLD[reply.finish_reason] in agent.conversate("Never mind").text
    assert (office.ran, stacked(agent)) == ([], [])


@pytest.mark.parametrize("reason", ["refusal", "content_filter"])
def test_no_call_of_a_reply_that_was_blocked_runs(office, reason):
    select, call, _ = mails()
    turn = office.agent(select, ended(call | call, reason)).conversate("Mail Kim")
    assert TOLD[reason] in turn.text and office.ran == []


def test_a_selection_that_is_always_cut_off_is_not_taken_for_no_function_fitting(office):
    cut = ended(calls("selectFunctions", '{"functions": [{"rea'), "length")
    assert "token limit" in office.agent(*[cut] * 4).conversate("Mail Kim").text


def test_words_that_were_cut_off_are_marked_wherever_they_show_and_the_work_goes_on(office):
    call = mails()[1]
    script = [selects("send_mail", "book_room"), call, ended(says("I sent th"), "length")]
    agent, shown = office.agent(*script, cancels("book_room")), []
    agent.on("describe", lambda event: shown.append(event.join()))
    turn = agent.conversate("Mail Kim")

    assert (
        shown
        == [turn.text]
        == ["I sent th\n\n[Cut off: the reply reached the model's token limit.]"]
    )
    restored = office.agent(histories=saved(agent))
    assert [each.cut_off for each in restored.histories if each.type == "describe"] == [True]


def test_a_node_that_asks_for_a_few_tokens_gets_them_unmarked(office):
    def classify(state, ctx):
        reply = ctx.ask("Say yes or no.")
        return ctx.reply(f"{reply.text} ({reply.ending})")

    agent = office.agent(ended(says("yes"), "length"), nodes={"select": classify})
    assert agent.conversate("Hi").text == "yes (length)"


def test_json_schema_calling_stops_at_a_refusal_too():
    with played(
        Azure, first(Answer("No.", ending="refusal")), reasons=False, calling="json_schema"
    ) as (server, trial):
        assert 'refused the request ("No.")' in trial.agent().conversate(checkup.BOOK).text
    assert len(server.requests) == 1


@every_provider
def test_a_whole_reply_ends_as_honestly_as_a_streamed_one(kind):
    answers = [Answer("No." * (ending == "refusal"), ending=ending) for ending in kind.endings]
    with played(kind, first(*answers), reasons=False, stream=False) as (server, trial):
        told = [trial.agent().conversate("Hi").text for _ in answers]
    assert len(server.requests) == len(answers)
    for ending, text in zip(kind.endings, told, strict=True):
        assert TOLD[ending.replace("filter", "content_filter")] in text


@pytest.mark.parametrize(
    ("kind", "switch"), [(Azure, "filters_prompts"), (Gemini, "blocks_prompt")]
)
def test_a_prompt_that_is_filtered_is_told_like_a_reply_that_is(kind, switch):
    with kind(first(Answer(ending="filter"))) as server:
        setattr(server, switch, True)
        turn = checkup.Checkup(lambda: Vendor(server.model())).agent().conversate("Hi")
    assert "content filter" in turn.text and len(server.requests) == 1


def test_a_call_that_never_fits_the_token_limit_ends_the_turn_and_its_sibling_runs(office):
    select, call, _ = mails()
    cut = ended(calls("send_mail", '{"to": "le'), "length")
    turn = office.agent(select, call | cut, cut, cut).conversate("Mail Kim and Lee")
    assert turn.text.startswith("I had to stop") and "token limit" in turn.text
    assert office.ran == [("send_mail", "kim")]
