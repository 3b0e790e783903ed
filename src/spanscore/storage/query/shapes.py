"""What a query's syntax shows of the rows and the scores that it takes from `spans`.

Each answer errs towards more, so an unusual query is slower, but never wrong.
"""

import re

from spanscore.storage.query.syntax import Node, nodes

_EXTRACTING = {"->>", "json_extract", "json_extract_string"}
_PLAIN_KEY = re.compile(r'([\w.-]+)|\$\."([\w.-]+)"')
# These read columns without naming them.
_UNNAMED = {"STAR", "POSITIONAL_REFERENCE", "PIVOT", "SHOW_REF"}
_VOLATILE = {"random", "uuid", "gen_random_uuid", "uuidv4", "uuidv7"}


def names_spans(tree: Node) -> bool:
    """Whether a WITH clause can stand in for the view, which it cannot in `main.spans.name`."""
    qualified = any("spans" in _lower(node.get("column_names", []))[1:] for node in nodes(tree))
    return not qualified and any(map(_is_spans, nodes(tree)))


def _is_spans(node: Node) -> bool:
    return node.get("type") == "BASE_TABLE" and _lower(node["qualified_name"]["path"]) == ["spans"]


def scores_read(tree: Node) -> set[str] | None:
    """The names of the scores that the query can see in `attributes`. None stands for any."""
    whole = {"attributes", "spans", *_lower([n["alias"] for n in nodes(tree) if _is_spans(n)])}
    names: set[str] = set()
    keyed: set[int] = set()
    for node in nodes(tree):
        column, key = _extraction(node)
        if column and key and _lower(column["column_names"])[-1] == "attributes":
            keyed.add(id(column))
            source, *words = key.split(".")
            if source in ("eval", "annotation"):
                names.update(".".join(words[:count]) for count in range(len(words)))
        elif node.get("type") == "COLUMN_REF":
            path = _lower(node["column_names"])
            if id(node) not in keyed and ("attributes" in path or path[-1] in whole):
                return None
        elif (
            node.get("type") in _UNNAMED
            or node.get("ref_type") == "NATURAL"
            or node.get("column_name_alias")
            or "attributes" in _lower(node.get("using_columns") or [])
        ):
            return None
    return names


def reads_only_scores(tree: Node) -> bool:
    """Whether every key that the query names in `attributes` is a score's."""
    keys = (key for column, key in map(_extraction, nodes(tree)) if column and key)
    return scores_read(tree) is not None and all(key.startswith("eval.") for key in keys)


def names_cost(tree: Node) -> bool:
    paths = (node.get("column_names") or node.get("using_columns") or [] for node in nodes(tree))
    return any("cost" in _lower(path) for path in paths)


def _extraction(node: Node) -> tuple[Node | None, str | None]:
    """The column and the key of `column->>'key'`."""
    if node.get("function_name") in _EXTRACTING and len(node["arguments"]) == 2:
        column, path = (argument["expression"] for argument in node["arguments"])
        text = path.get("literal", {}).get("text") or ""
        if column["type"] == "COLUMN_REF" and (key := _PLAIN_KEY.fullmatch(text)):
            return column, key[1] or key[2]
    return None, None


def reads_spans_alone(select: Node) -> bool:
    """And would find the same rows a second time."""
    return (
        select["type"] == "SELECT_NODE"
        and _is_spans(select["from_table"])
        and not select["cte_map"].get("map")
        and not any(
            node.get("type") == "SUBQUERY"
            or node.get("sample")
            or node.get("column_name_alias")
            or str(node.get("function_name")).lower() in _VOLATILE
            for node in nodes(select)
        )
    )


def first_rows(select: Node, fetched: int) -> int | None:
    """How many rows are passed over or returned, if those beyond them can have no effect."""
    modifiers = {modifier["type"]: modifier for modifier in select["modifiers"]}
    if (
        modifiers.keys() - {"ORDER_MODIFIER", "LIMIT_MODIFIER"}
        or len(modifiers) < len(select["modifiers"])
        or select["aggregate_handling"] != "STANDARD_HANDLING"
        or any(select[clause] for clause in ("group_expressions", "group_sets", "having"))
        or any(node.get("class") == "WINDOW" for node in nodes(select))
    ):
        return None
    if not (clause := modifiers.get("LIMIT_MODIFIER")):
        return fetched
    limit, offset = _count(clause["limit"], fetched), _count(clause["offset"], 0)
    if limit is None or offset is None or clause["limit_type"] != "ROW_COUNT":
        return None
    # Without an order, pages would not follow each other.
    return None if offset and "ORDER_MODIFIER" not in modifiers else offset + min(limit, fetched)


def _count(expression: Node | None, absent: int) -> int | None:
    text = str(expression.get("literal", {}).get("text") if expression else absent)
    return int(text) if re.fullmatch("[0-9]{1,18}", text) else None


def deciding_columns(select: Node) -> list[Node]:
    """Those of its columns that may have a say in which rows come first."""
    columns: list[Node] = select["select_list"]
    orders = [order for modifier in select["modifiers"] for order in modifier.get("orders", [])]
    clauses = list(nodes({"where": select["where_clause"], "orders": orders}))
    used = {name for node in clauses for name in _lower(node.get("column_names", []))}
    by_name = all(order["expression"]["type"] in ("COLUMN_REF", "FUNCTION") for order in orders)
    if not by_name or not all(name.isidentifier() for name in used):
        return columns

    def decides(column: Node) -> bool:
        if not column["alias"] and _lower(column.get("column_names", [])) == ["attributes"]:
            # A clause that names it means the view's own column, and shows which keys it reads.
            return False
        name = column["alias"] or column.get("column_names", [""])[-1]
        return name.lower() in used or any(
            # Some functions, such as unnest, make rows.
            node.get("function_name", "->>") not in _EXTRACTING
            or any(node.get(change) for change in ("columns", "replace_list", "rename_list"))
            for node in nodes(column)
        )

    return list(filter(decides, columns))


def _lower(names: list[str]) -> list[str]:
    return [name.lower() for name in names]
