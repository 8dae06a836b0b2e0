"""Notes and task boards."""

from agentic_workspace.agent.asking import Question
from agentic_workspace.agent.guided import drafting
from agentic_workspace.agent.guided.intents import TEXT
from agentic_workspace.agent.guided.showing import joined
from agentic_workspace.agent.guided.tasks import Report, Task, failed, verified
from agentic_workspace.agent.guided.work import Work, recorded
from agentic_workspace.features import boards, notes

MAX_ITEMS = 20
_FACT = Question(
    "Copy the fact that the user wants remembered, with every name and value.",
    "fact",
    TEXT,
    (("note down that staging runs on port 8443", "staging runs on port 8443"),),
)
_ITEMS = Question(
    "Copy the items that the user wants on the task list, each word for word.",
    "items",
    {"type": "array", "items": TEXT, "maxItems": MAX_ITEMS},
    (("make a todo list: update the docs, then tag v2", ["update the docs", "tag v2"]),),
)


def remember(work: Work, task: Task) -> Report:
    fact = work.ask(_FACT, drafting.request_of(work, Task(task.text)))
    fact = fact if isinstance(fact, str) and fact.strip() else task.text
    reply = work.call("notes", action="append", content=fact)
    return verified(f"Noted: {fact}", reply.envelope["summary"]) if reply.ok else failed(reply.refusal.message)


def recall(work: Work, task: Task) -> Report:
    replies = [work.call("notes", action="read"), *([work.call("tasks", action="show")] if work.has("tasks") else [])]
    return Report("done", joined(*(reply.text for reply in replies if reply.ok)))


def make_board(work: Work, task: Task) -> Report:
    """The items are only listed. Doing them is another request."""
    items = work.ask(_ITEMS, drafting.request_of(work, Task(task.text)))
    if not (isinstance(items, list) and items):
        return failed("No items were found in the request, so no board was made.")
    reply = work.call("tasks", action="create", title=str(items[0]), items=items)
    if not reply.ok:
        return failed(reply.refusal.message)
    return verified("\n".join(f"- {item}" for item in items), reply.envelope["summary"])


@recorded
def next_item(work: Work) -> tuple[int, Task] | None:
    """The number of the newest board's next item, and that item as a task that knows the notes."""
    board = next(iter(boards.recent(work.store, 1)), None)
    item = board.next_item() if board else None
    memory = notes.memory(work.store)
    return (item.number, Task(item.text, context=memory and f"Your notes:\n{memory}")) if item else None
