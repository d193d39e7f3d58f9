"""The conformance suite: each conversation, through each real client, in each plan.

A conversation gives the provider's cell in the table of docs/models.md, or fails.
`python -m tests.providers.suite` plays them all, and writes that table.
"""

import re
from itertools import product
from pathlib import Path

from agentica_graph.cli import checkup
from tests.providers.servers import base
from tests.providers.servers.base import Answer, Failure
from tests.providers.servers.claude import Claude
from tests.providers.servers.groq import Groq
from tests.providers.support import FREE_SEAT, PLANS, PROVIDERS, calling, clerk, first, played

MANUAL = Path(__file__).parents[2] / "docs" / "models.md"
TABLE = re.compile(r"^\| Provider \|.*?\n(?=\n)", re.MULTILINE | re.DOTALL)
YES, NO_SUCH_THING = "yes", "n/a"
# Only a refusal can tell which model stands behind an Azure deployment.
LEARNT = {"Azure": "tools_while_reasoning"}


def variants(kind, brain=lambda: clerk, **settings):
    """Each plan, with and without reasoning. No request may be refused."""
    for plan, reasons in product(PLANS, (True, False)):
        answers = []

        def recording(heard, model=brain(), answers=answers):  # noqa: B008
            answers.append(model(heard))
            return answers[-1]

        with played(kind, recording, reasons=reasons, plan=plan, **settings) as (server, trial):
            server.answers = answers
            yield server, trial
        refused = [name for name, _ in server.refusals]
        assert refused == [LEARNT.get(kind.__name__)] * len(refused), (plan, server.refusals)
        assert len(refused) <= len(trial.agents)
        assert not getattr(server, "unmatched", None)


def plays(conversation):
    def play(kind):
        for _, trial in variants(kind):
            conversation(trial)
        return YES

    return play


def nested_call(kind):
    for server, trial in variants(kind):
        checkup.nested_call(trial)
        tools = next(heard.tools for heard in server.heard if "book_room" in heard.tools)
        root = tools["book_room"]["parameters"]
        booking = _resolved(root["properties"]["booking"], root)
        guest = _resolved(booking["properties"]["guest"], root)
        assert _may_be_null(guest["properties"]["phone"]) and "phone" in guest["required"]
        assert {"room", "guest"} <= set(booking["required"])
        for owner, key in ((booking, "nights"), (guest, "diet")):
            # In strict mode, null stands for "left out".
            assert (key in owner["required"]) == _may_be_null(owner["properties"][key])
    return YES


def _resolved(schema, root):
    return root["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def _may_be_null(schema):
    return any("null" in branch["type"] for branch in schema.get("anyOf", [schema]))


def whole_replies(kind):
    for conversation in (checkup.correction, checkup.second_turn):
        for server, trial in variants(kind, stream=False):
            conversation(trial)
            _check_reasoning(server)
            assert not any(
                each.body.get("stream") or "stream" in each.path for each in server.requests
            )
    return YES


def reasoning(kind):
    returned = 0
    for conversation in (checkup.correction, checkup.pause_and_restart, checkup.restore):
        for server, trial in variants(kind):
            conversation(trial)
            returned += _check_reasoning(server)
    assert bool(returned) == kind.takes_reasoning_back
    if not returned:
        return NO_SUCH_THING
    return "while valid" if issubclass(kind, Claude) else YES


def _check_reasoning(server):
    """Each past reply has its own reasoning, as far as the provider can read it. Counts them."""
    returned = 0
    for heard in server.heard if server.reasons and server.takes_reasoning_back else ():
        for place, said in enumerate(heard.messages):
            if said.role != "assistant" or not (said.calls or said.text.startswith("Done")):
                continue
            if isinstance(server, Groq) and said.calls == [("reserve_seat", {})]:
                continue  # it failed this call itself, and sent no reasoning with the error
            origins = [
                number
                for number, (asked, answer) in enumerate(
                    zip(server.heard, server.answers, strict=True), 1
                )
                if _is_reply(said, answer)
                and asked is not heard
                and (not isinstance(server, Claude) or _continues(heard, place, asked))
            ]
            assert set(said.thoughts) <= set(origins) and bool(said.thoughts) == bool(origins), said
            returned += len(said.thoughts)
    return returned


def _is_reply(said, answer):
    return calling(*said.calls).calls == answer.calls and said.text == answer.text


def _continues(heard, place, earlier):
    prefix = (heard.system, heard.tools, heard.messages[:place])
    return prefix == (earlier.system, earlier.tools, earlier.messages)


def usage(kind):
    for server, trial in variants(kind):
        checkup.parallel_calls(trial)
        spent, replies = trial.agents[0].token_usage.aggregate, len(server.heard)
        assert spent.input.total == base.INPUT_TOKENS * replies
        assert spent.output.total == base.OUTPUT_TOKENS * replies
        assert spent.input.cached == base.CACHED_TOKENS * replies * kind.counts_cached_tokens
        if server.reasons and kind.counts_reasoning_tokens:
            assert spent.output.reasoning == base.REASONING_TOKENS * replies
    counted = {"cached": kind.counts_cached_tokens, "reasoning": kind.counts_reasoning_tokens}
    return ", ".join(name for name in counted if counted[name])


def refusal(kind):
    told = {"refusal": "the model refused", "filter": "content filter"}
    endings = [ending for ending in told if ending in kind.endings]
    for ending in endings:
        declined = Answer("I cannot help." * (ending == "refusal"), ending=ending)
        for server, trial in variants(kind, lambda declined=declined: first(declined)):
            agent = trial.agent()
            text = agent.conversate(checkup.BOOK).text
            assert told[ending] in text and declined.text in text and len(server.heard) == 1
            trial.expect(agent.conversate(checkup.FREE_SEAT), ("reserve_seat", "4B"))
    return YES if endings else NO_SUCH_THING


def cut_off_reply(kind):
    for words in ("", "The answer is"):
        for server, trial in variants(
            kind, lambda words=words: first(Answer(words, ending="length"))
        ):
            agent = trial.agent()
            turn = agent.conversate("Tell me all.")
            assert turn.text.startswith(words) and "token limit" in turn.text
            assert len(server.heard) == 1 and turn[-1].cut_off == bool(words)
            trial.expect(agent.conversate(checkup.FREE_SEAT), ("reserve_seat", "4B"))
    for _, trial in variants(kind, _cutting_its_first_call):
        turn = trial.agent().conversate(checkup.FREE_SEAT)
        # Gemini leaves a broken call out, so its reply is just empty.
        assert trial.desk.ran == ([] if "token limit" in turn.text else [(FREE_SEAT[0], "4B")])
    return YES


def _cutting_its_first_call():
    cut = first(Answer(calls=(("reserve_seat", '{"seat": "4'),), ending="length"))
    return lambda heard: (cut if "reserve_seat" in heard.tools else clerk)(heard)


def rate_limit(kind):
    for server, trial in variants(kind, lambda: first(None, Failure(429, "Slow down."))):
        checkup.nested_call(trial)
        assert server.heard[1] == server.heard[2]
    return YES


CONVERSATIONS = {
    **{name: plays(conversation) for name, conversation in checkup.CONVERSATIONS.items()},
    "Nested call": nested_call,
    "Refusal, filter": refusal,
    "Cut-off reply": cut_off_reply,
    "Rate limit": rate_limit,
    "Not streamed": whole_replies,
    "Reasoning goes back": reasoning,
    "Tokens counted": usage,
}


def published():
    """The table in the manual, by provider and conversation."""
    header, _, *rows = (
        [cell.strip() for cell in line.strip("|").split("|")]
        for line in TABLE.search(MANUAL.read_text())[0].splitlines()
    )
    return {name: dict(zip(header[1:], cells, strict=True)) for name, *cells in rows}


if __name__ == "__main__":
    lines = [f"| Provider | {' | '.join(CONVERSATIONS)} |", "|---" * (len(CONVERSATIONS) + 1) + "|"]
    for kind in PROVIDERS:
        lines.append(
            f"| {kind.name} | {' | '.join(play(kind) for play in CONVERSATIONS.values())} |"
        )
        print(lines[-1])
    MANUAL.write_text(TABLE.sub("\n".join(lines) + "\n", MANUAL.read_text(), count=1))
