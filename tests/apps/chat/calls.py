PLAN = ("plan", {"action": "propose", "title": "Add a file", "steps": ["Create it"]})


def create(name, content="x\n"):
    return "edit", {"action": "create", "path": name, "content": content}


def mark(item, status="done"):
    return "tasks", {"action": "update", "item_id": item, "status": status, "note": "as it stands"}
