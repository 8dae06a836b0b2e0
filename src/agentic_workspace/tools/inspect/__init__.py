from agentic_workspace.actions import Tool

tool = Tool(
    "inspect",
    "Look at the project's files. read shows the file at path. search finds the text in query; "
    "semantic_search finds code by topic; find finds file names; changes recalls earlier work. "
    "For definition and references, query is a name.",
    {
        "path": "relative to the project",
        "query": "",
        "glob": "",
        "regex": "",
        "start_line": "",
        "end_line": "",
        "offset": "",
    },
    order=(
        *("overview", "list", "read", "search", "semantic_search", "find", "outline"),
        *("definition", "references", "diagnostics", "stat", "changes", "help"),
    ),
)
