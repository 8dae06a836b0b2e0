import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentic_workspace.agent import events
from agentic_workspace.agent.budget import Budget, weight
from agentic_workspace.agent.compaction import SUMMARISE, compact
from agentic_workspace.agent.conversation import INTERRUPTED, Conversation, Message
from agentic_workspace.llm import ToolCall, Unreachable
from tests.scripted import Raw, count_tokens


def survey(project, files, lines=150):
    for n in range(files):
        project[f"m{n}.py"] = "".join(f"value_{n}_{line} = {line}\n" for line in range(lines))
    return [("inspect", {"action": "read", "path": f"m{n}.py"}) for n in range(files)]


def compactions(seen):
    return [event.how for event in seen if isinstance(event, events.Compacted)]


def rounds(number, important=()):
    messages = [Message("user", "The goal")]
    for n in range(number):
        call = ToolCall(f"c{n}", "workspace_edit", json.dumps({"path": f"f{n}.py", "content": "x = 1\n" * 99}))
        messages.append(Message("model", "", (call,)))
        messages.append(Message("tool", "line\n" * 99, call_id=call.id, facts=f"Fact {n}.", important=n in important))
    return messages


def never(prompt, most):
    raise AssertionError("no summary was needed")


def test_a_long_task_fits_without_a_summary(looping, project, model, seen):
    loop = looping(*survey(project, 30))
    assert loop.run("Survey every module").status == "done" and len(model.prompts) == 31 and not model.overflows
    assert "Survey every module" in model.said() and "value_29_149" in model.said() and "m0.py" in model.said()
    assert "summarised" not in compactions(seen) and events.replay(seen) == loop.conversation.messages
    assert all(count_tokens(prompt) + prompt["max_tokens"] <= 8192 for prompt in model.prompts)


def test_compaction_is_rare_and_only_it_changes_the_prefix(looping, project, model, seen):
    looping(*survey(project, 40, lines=25)).run("Survey every module")
    histories = [prompt["messages"] for prompt in model.prompts]
    breaks = sum(later[: len(earlier)] != earlier for earlier, later in pairwise(histories))
    assert 0 < breaks == len(compactions(seen)) <= 4


def test_a_denser_tokenizer_is_learnt_from_usage(looping, project, model):
    model.context, model.count = 16384, lambda request: count_tokens(request) * 3
    assert looping(*survey(project, 20, lines=60)).run("Survey").status == "done" and not model.overflows


def test_a_context_smaller_than_announced_is_learnt_from_the_refusal(looping, project, model):
    model.context = 32768
    loop = looping(*survey(project, 12))
    model.context = 6000
    assert loop.run("Survey").status == "done" and model.overflows == 1 and not model.replies


def test_overflow_without_figures_shrinks_the_prompt_and_is_bounded(looping, project, model):
    assert looping(*survey(project, 2), Raw(""), Raw("")).run("Survey").status == "done"
    assert count_tokens(model.prompts[-1]) < count_tokens(model.prompts[2])
    loop = looping(*[Raw("")] * 9)
    assert loop.run("Hello").status == "failed" and len(model.replies) >= 5
    model.replies = []
    assert loop.run("Hello again").status == "done"


def test_one_result_larger_than_the_context_is_cut_and_says_so(looping, project, model):
    survey(project, 1, lines=2000)
    read = ("inspect", {"action": "read", "path": "m0.py", "start_line": 1, "end_line": 2000})
    assert looping(read).run("Survey").status == "done" and not model.overflows
    assert "left out to fit the context" in model.said()


def test_a_request_too_large_is_refused_unsent_and_blocks_no_later_one(looping, model):
    loop = looping()
    assert "TOO_LARGE" in loop.run("word " * 9000).reason and not model.prompts
    assert loop.run("Hello").status == "done" and not model.overflows


def test_the_user_can_ask_for_compaction(looping, project, seen):
    loop = looping(*survey(project, 2, lines=40))
    loop.run("Survey")
    before = loop.context_used()
    loop.compact()
    assert loop.context_used() < before and compactions(seen) == ["folded"]


def test_results_and_bulky_arguments_shrink_first():
    done = compact(rounds(10), Budget(3000, 200), never)
    assert done.how == "shrunk" and len(done.messages) == 21
    assert done.messages[1].calls[0].parsed() == {"path": "f0.py"} and done.messages[2].text == "Fact 0."
    assert done.messages[-2:] == tuple(rounds(10)[-2:])


def test_facts_are_folded_before_the_model_is_asked():
    done = compact(rounds(80), Budget(3000, 200), never)
    assert done.how == "folded" and all(f"Fact {n}." in done.messages[1].text for n in range(79))


def test_a_summary_keeps_what_is_important_beside_it():
    summary, asked = "I created the files from f0.py up to f398.py, and all went well.", []
    done = compact(rounds(400, {3}), Budget(3000, 200), lambda prompt, most: asked.append(prompt) or summary)
    assert done.how == "summarised" and asked[0].startswith(SUMMARISE)
    assert summary in done.messages[1].text and "Fact 3." in done.messages[1].text


@pytest.mark.parametrize("summary", ["", "Done."])
def test_a_failed_summary_leaves_the_facts_themselves(summary):
    asked = []
    done = compact(rounds(200), Budget(3000, 200), lambda prompt, most: asked.append(prompt) or summary)
    assert asked and all(f"Fact {n}." in done.messages[1].text for n in range(199))


def test_of_more_facts_than_fit_the_important_and_the_newest_stay():
    done = compact(rounds(400, {3}), Budget(3000, 200), lambda prompt, most: "")
    assert done.how == "folded" and done.messages[0].text == "The goal"
    assert all(words in done.messages[1].text for words in ("Fact 3.", "Fact 398.", "left out"))


def test_a_server_lost_during_a_summary_changes_nothing(looping, model):
    loop = looping()
    loop.conversation.messages = rounds(900)
    model.close()
    with pytest.raises(Unreachable):
        loop.compact()
    assert loop.conversation.messages == rounds(900)


@given(st.lists(st.tuples(st.sampled_from("unmc"), st.integers(1, 400)), max_size=30), st.integers(800, 3000))
def test_any_history_fits_with_its_goal_and_pairs(steps, context):
    messages = [Message("user", "The goal")]
    for n, (kind, size) in enumerate(steps):
        if kind == "c":
            calls = tuple(ToolCall(f"c{n}_{k}", "look", json.dumps({"q": "x " * size})) for k in range(size % 3 + 1))
            messages.append(Message("model", "", calls))
            messages += [Message("tool", "1 " * size, call_id=call.id, facts="Looked.") for call in calls]
        else:
            messages.append(Message({"u": "user", "n": "nudge", "m": "model"}[kind], f"Words {n} " + "and " * size))
    budget, goal = Budget(context, 100), Conversation("", messages).goal()
    after = Conversation("", list(compact(messages, budget, lambda prompt, most: "").messages))
    assert budget.fits(after.messages) and after.goal() == goal and "The goal" in after.wire()[1]["content"]
    assert INTERRUPTED not in json.dumps(after.wire())
    assert sum(len(each.calls) - (each.origin == "tool") for each in after.messages) == 0


def test_a_count_that_leaves_out_the_cached_part_calibrates_nothing():
    budget, messages = Budget(8192, 200), rounds(10)
    budget.measured(messages, whole := budget.size(messages))
    budget.measured(messages, whole // 20)
    assert budget.size(messages) == whole


def test_reasoning_is_sent_and_budgeted_until_the_next_request():
    thought = Message("model", "", (ToolCall("a", "workspace_inspect", "{}"),), reasoning="Look for the quince. " * 50)
    turn = [Message("user", "Look"), thought, Message("tool", "ok", call_id="a"), Message("nudge", "Go on.")]
    later = [*turn, Message("user", "Thanks")]
    assert "quince" in str(Conversation("", turn).wire())
    assert "quince" not in str(Conversation("", later).wire())
    assert weight(turn) > weight(later) + 200
