"""SQL lives in the store, and each query says what it is for."""

import ast
import re

from tests.docs.pages import ROOT

_SQL = re.compile(
    r"\s*(?:SELECT|INSERT INTO|UPDATE \w+ (?:\w+ )?SET|DELETE FROM|WITH \w+ AS|CREATE|TRUNCATE)\b"
)


def queries(node):
    return [
        each
        for each in ast.walk(node)
        if isinstance(each, ast.Constant) and isinstance(each.value, str) and _SQL.match(each.value)
    ]


def test_each_named_query_has_a_line_above_it():
    named, bare = 0, []
    for file in ROOT.glob("shared/store/*.py"):
        lines = (text := file.read_text()).splitlines()
        for node in ast.parse(text).body:
            if isinstance(node, ast.Assign) and queries(node):
                named += 1
                if not lines[node.lineno - 2].startswith("#"):
                    bare.append(f"{file.name}:{node.lineno}")
    assert named > 100
    assert bare == []


def test_only_the_store_talks_sql_to_postgresql():
    files = [*ROOT.glob("shared/**/*.py"), *ROOT.glob("services/**/*.py")]
    others = [
        str(file.relative_to(ROOT))
        for file in files
        if file.parent.name != "store"
        and "sqlite3" not in (text := file.read_text())
        and queries(ast.parse(text))
    ]
    assert others == []
