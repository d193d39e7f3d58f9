"""An instance is killed while the bank holds its payments, and another takes over its runs."""

import pytest

from tests.serving.bank import DONE, GREETING
from tests.serving.fleet import new_thread, run, saying, transcript, until

pytestmark = pytest.mark.integration


async def test_kill_9_during_a_write_repeats_no_effect_and_loses_no_turn(fleet, connect):
    doomed = fleet.add_instance()
    client, bank = connect(doomed), fleet.bank
    threads = {payee: await new_thread(client) for payee in ("Plain", "Approved", "Pinned")}
    for thread in threads.values():
        await run(client, thread, saying("Hi"))
    await run(client, threads["Approved"], saying("Pay Approved"))
    paused = await new_thread(client)
    await run(client, paused, saying("Pay Paused"))
    head = (await client.threads.get_state(threads["Pinned"]))["checkpoint"]
    requests = {
        "Plain": {"assistant_id": "unattended", "input": saying("Pay Plain")},
        "Approved": {"assistant_id": "agent", "command": {"resume": True}},
        # As chat front ends send it, with the checkpoint that it follows.
        "Pinned": {"assistant_id": "unattended", "input": saying("Pay Pinned"), "checkpoint": head},
    }

    with bank.holding("Plain"), bank.holding("Approved"), bank.holding("Pinned"):
        runs = {p: await client.runs.create(threads[p], **requests[p]) for p in threads}
        await until(lambda: all(bank.payments[payee] for payee in threads))
        survivor = connect(fleet.add_instance())
        fleet.processes[doomed].kill()
        fleet.processes[doomed].wait()

    for payee, thread in threads.items():
        await survivor.runs.join(thread, runs[payee]["run_id"])
        assert (await survivor.runs.get(thread, runs[payee]["run_id"]))["status"] == "success"
        assert len(bank.payments[payee]) == 1
        *earlier, answer = await transcript(survivor, thread)
        assert earlier == ["Hi", GREETING, f"Pay {payee}"]
        assert "Outcome unknown" in answer
        assert payee in answer

        await run(survivor, thread, saying(f"Pay after {payee}"), "unattended")
        assert (await transcript(survivor, thread))[-2:] == [f"Pay after {payee}", DONE]

    # Here it is certain that one process asked and another was answered.
    assert not bank.payments["Paused"]
    await run(survivor, paused, command={"resume": True})
    assert await transcript(survivor, paused) == ["Pay Paused", DONE]
    assert len(bank.payments["Paused"]) == 1
