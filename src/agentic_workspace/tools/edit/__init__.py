from agentic_workspace.actions import Tool

tool = Tool(
    "edit",
    "Change files. replace needs path, search (the exact old text) and replace (the new text). "
    "create needs path and content. apply makes several operations one transaction; rollback undoes one.",
    dict.fromkeys(
        (
            *("path", "search", "replace", "all", "glob", "content", "start_line", "end_line"),
            *("destination", "operations", "transaction_id"),
        ),
        "",
    ),
    order=(
        *("replace", "create", "rewrite", "define", "splice", "insert", "append"),
        *("copy", "move", "delete", "mkdir", "patch", "rename_symbol", "apply", "rollback", "preview", "show", "list"),
    ),
)
