import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END

from agentica_graph import Agentica, ClassController, InvalidArguments, Vendor, plans
from agentica_graph.cli.checkup import FIRST_CITY
from agentica_graph.testing import ScriptedModel, calls, says, selects
from tests.office import mails
from tests.providers.servers.base import Answer
from tests.providers.support import PROVIDERS, first, played


def with_node(method, existing, node):
    def plan(builder):
        plans.agentica(builder)
        getattr(builder, method)(existing, "added", node)

    return plan


def auditing(seen):
    def audit(state, ctx):
        seen.append([next(iter(execute.arguments.values())) for execute in ctx.ran])

    return with_node("insert_after", "execute", audit)


def judge(state, ctx):
    ctx.ask("Rate the answer.")


def test_ran_holds_the_latest_round_and_executions_all_that_are_untold(office):
    seen = []

    def audit(state, ctx):
        seen.append((len(ctx.ran), len(ctx.executions)))

    rounds = calls("send_mail", to="a") | calls("send_mail", to="b"), calls("send_mail", to="c")
    plan = with_node("insert_after", "execute", audit)
    script = selects("send_mail"), *rounds, says("Sent.")
    office.agent(*script, plan=plan, config={"until_done": True}).conversate("Mail them")

    assert seen == [(2, 2), (1, 3)]


def test_a_round_that_takes_a_second_attempt_is_seen_once_and_whole():
    def pay(cents: int) -> str:
        if cents == 13:
            raise InvalidArguments("Not 13.")
        return "paid"

    seen, both = [], calls("pay", cents=5) | calls("pay", cents=13)
    model = ScriptedModel(selects("pay"), both, calls("pay", cents=14), says("Paid."))
    Agentica(model, [ClassController("bank", [pay])], plan=auditing(seen)).conversate("Pay")

    assert seen == [[], [5, 14]]


def test_ran_is_empty_when_execute_runs_nothing_and_outlasts_a_restart(office):
    seen, place = [], {"checkpointer": InMemorySaver(), "thread_id": "1"}
    place |= {"plan": auditing(seen), "config": {"until_done": True, "approve": "writes"}}
    agent = office.agent(*mails("a")[:2], calls("send_mail", to="b"), **place)
    agent.conversate("Mail them")
    [call] = agent.resume(approve=True).pending

    office.agent(says("Sent."), **place).resume(approve={call.id: {"to": "c"}})

    assert seen == [["a"], [], ["c"]]


def test_a_round_that_became_a_question_has_no_results(office):
    seen, asking = [], [calls("book_room", people=0), says("How many?"), says("How many?")]
    script = selects("send_mail", "book_room"), calls("send_mail", to="kim"), *asking
    office.agent(*script, plan=auditing(seen), config={"until_done": True}).conversate("Do both")

    assert seen == [["kim"], []]


def test_a_new_turn_starts_with_nothing_ran(office):
    seen = []
    plan = with_node("insert_before", END, lambda state, ctx: seen.append(len(ctx.ran)))
    agent = office.agent(*mails(), says("Hello."), plan=plan)

    agent.conversate("Mail Kim")
    agent.conversate("Hi")

    assert seen == [1, 0]


@pytest.mark.parametrize(
    ("script", "config"),
    [(mails(), {}), (mails(), {"until_done": True}), ([says("Sent.")], {})],
    ids=["described", "until done", "small talk"],
)
def test_a_last_node_shows_the_model_this_turns_answer(office, script, config):
    plan = with_node("insert_before", END, judge)
    office.agent(*script, says("Good."), plan=plan, config=config).conversate("Mail Kim")

    *_, answer, cue = office.model.requests[-1].messages
    assert (answer["role"], answer["content"], cue["role"]) == ("assistant", "Sent.", "user")


def test_so_it_does_in_json_schema_mode():
    model = ScriptedModel(says("Good."))
    Agentica(
        Vendor(model, calling="json_schema"),
        nodes={"select": lambda state, ctx: ctx.reply("It is 42.")},
        plan=with_node("insert_before", END, judge),
    ).conversate("What is it?")

    assert "Rate the answer." in model.requests[0].text
    assert "Answer: It is 42." in model.requests[0].text


@pytest.mark.parametrize("kind", PROVIDERS)
def test_no_provider_refuses_the_last_nodes_request(kind):
    script = first(None, None, Answer("It is 42."), Answer("Good."))
    with played(kind, script, reasons=kind.__name__ != "Azure") as (server, trial):
        trial.agent(plan=with_node("insert_before", END, judge)).conversate(FIRST_CITY)

    assert "It is 42." in str(server.requests[-1].body)


def test_a_node_reads_the_turn_the_need_and_a_name(office):
    seen = []

    def spy(state, ctx):
        seen.append((ctx.turn[0].text, ctx.need, ctx.find("send_sms").name, ctx.find("sms")))

    script = says("Hello."), selects("free_rooms"), calls("send_mail", to="kim"), *mails()
    plan = with_node("insert_before", "select", spy)
    agent = office.agent(*script, plan=plan, config={"until_done": True})
    agent.conversate("Hi")
    agent.conversate("Mail Kim")

    assert seen[1:] == [("Mail Kim", need, "send_sms", None) for need in ("", "send_mail")]
