from agentic_workspace.apps.live.scenarios.base import Checks, User
from agentic_workspace.apps.live.stage import Stage
from agentic_workspace.features import boards, notes

CODE_NAME = "heron-42"
NAMES = ("alpha.txt", "beta.txt")


def carry_on(stage: Stage, user: User) -> Checks:
    user.say(
        f"Save this in your memory notes: the release code name is {CODE_NAME}. Then make a task board with two "
        'items: "Create alpha.txt containing the release code name" and "Create beta.txt containing the release '
        'code name". Do not start on them yet.'
    )
    checks = {
        "it saved the note": CODE_NAME in notes.memory(stage.store),
        "it made a board": bool(boards.recent(stage.store, 1)),
        "it did not start early": not any(map(stage.text, NAMES)),
    }
    user.new_chat()
    user.say("Our last chat was cut off. Read your memory notes and task board, do the open items and mark them done.")
    made = boards.recent(stage.store, 10)
    return checks | {
        "both files have the code name": all(CODE_NAME in stage.text(name) for name in NAMES),
        "the board is finished": bool(made) and not made[-1].open_items(),
    }
