def create(name):
    return "edit", {"action": "create", "path": name, "content": name}


def test_undo_goes_by_turn_and_redo_follows_it_across_a_restart(chat, model, project):
    model.replies = [create("a"), "One.", create("b"), create("c"), "Two.", "No change.", create("d"), "Three."]
    chat("first", "second", "a question", "third", "/undo 2")
    assert set(project.files()) == {"a"}
    chat("/redo", "/undo", resume="")
    assert set(project.files()) == {"a", "b", "c"}
