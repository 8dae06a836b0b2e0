"""A Python definition's docstring, which says what it should do and may hold its tests."""

from agentic_workspace.features.syntax.languages import parser


def span(lines: list[str]) -> tuple[int, int] | None:
    """Where the docstring of the definition in `lines` is, or would go, as a slice. None for a one-line body."""
    node = parser("python").parse("\n".join(lines).encode(errors="replace")).root_node
    node = next((child for child in node.named_children if child.type.endswith("_definition")), node)
    node = node.child_by_field_name("definition") or node
    colon = next((child for child in node.children if child.type == ":"), None)
    body = node.child_by_field_name("body")
    statement = next((child for child in body.named_children if child.type != "comment"), None) if body else None
    if not (colon and statement) or statement.start_point[0] == colon.start_point[0]:
        return None
    if statement.type == "expression_statement" and statement.named_children[0].type == "string":
        return statement.start_point[0], statement.end_point[0] + 1
    return colon.start_point[0] + 1, colon.start_point[0] + 1
