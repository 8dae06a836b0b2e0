"""What `doctor` says of the store. It changes nothing."""

from pathlib import Path

from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import count
from agentic_workspace.errors import Finding, Refusal, io_refusal, user_command
from agentic_workspace.store import intents, quota, recovery, relisting, transactions
from agentic_workspace.store.index import Index
from agentic_workspace.store.opening import Store

CHECKED = 50


def findings(root: Path, settings: Settings) -> list[Finding]:
    try:
        return _findings(Store(root), settings)
    except (Refusal, OSError) as error:
        return [Finding("store", "problem", io_refusal(error).message)]


def _findings(store: Store, settings: Settings) -> list[Finding]:
    if not store.check_format():
        return [Finding("store", "ok", "None yet. The first change makes .agentic/.")]
    used = f"Undo history holds {quota.history_bytes(store):,} of {quota.limit(store, settings):,} bytes."
    found = [Finding("store", "ok", used)]
    for id in intents.ids(store):
        if (intent := intents.load(store, id)) and intent.is_sealed():
            found.append(
                Finding("store", "note", f"{id} is unfinished. If it was interrupted, the next call takes it back.")
            )
        else:
            found.append(Finding("store", "problem", recovery.foreign(store, id)))
    if damaged := [id for id in Index(store).recent(CHECKED) if not transactions.find(store, id)]:
        cure = user_command("gc", folder=store.root)
        found.append(Finding("store", "problem", f"Damaged, so they cannot be undone: {', '.join(damaged[:5])}.", cure))
    if missing := relisting.unlisted(store):
        lost = f"The history's index lacks {count(len(missing), 'transaction')}. Listing them writes it again."
        found.append(Finding("store", "problem", lost, user_command("log", folder=store.root)))
    return found
