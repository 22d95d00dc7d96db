"""A hash of the code that a step runs, without comments, docstrings and layout. A change puts its jobs out of date."""

import ast
import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from omistrat.runtime.checksums import CACHE, write_whole

PACKAGE = Path(__file__).parents[1]
TEMPLATES_OF = "omistrat.report.page"


@cache
def code_hash(step: str) -> str:
    files = [_describe(module)[0] for module in sorted(modules_of(step))]
    if TEMPLATES_OF in modules_of(step):
        files += [hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(PACKAGE.glob("report/templates/*"))]
    return hashlib.sha256("".join(files).encode()).hexdigest()[:16]


def list_imported_libraries(step: str) -> list[str]:
    """Return the top-level names of the packages that the step's modules import."""
    return sorted({name.split(".")[0] for module in modules_of(step) for name in _describe(module)[1]})


@cache
def modules_of(step: str) -> frozenset[str]:
    """All that the step imports, at any depth and inside functions too."""
    modules, pending = set(), {f"omistrat.workflow.steps.{step}"}
    while pending:
        modules.add(module := pending.pop())
        pending |= {name for name in _describe(module)[1] if _file(name)} - modules
    return frozenset(modules)


@cache
def _file(module: str) -> Path | None:
    package, *parts = module.split(".")
    if package != "omistrat":
        return None
    stem = PACKAGE.joinpath(*parts)
    return next(filter(Path.is_file, (stem / "__init__.py", stem.with_name(f"{stem.name}.py"))), None)


@cache
def _describe(module: str) -> tuple[str, list[str]]:
    """The hash of a module's syntax tree, and what it may import. Parsing is slow, so both are kept on disk."""
    file = _file(module)
    assert file is not None
    source = file.read_bytes()
    entry = CACHE.with_name("modules") / hashlib.sha256(module.encode() + source).hexdigest()[:32]
    with suppress(OSError, ValueError):
        digest, imports = json.loads(entry.read_bytes())
        return digest, imports
    tree = _WithoutProse().visit(ast.parse(source))
    # Unlike `ast.dump`, this text hardly depends on Python's version.
    digest, imports = hashlib.sha256(ast.unparse(tree).encode()).hexdigest(), sorted(set(_imports(tree)))
    if CACHE.parent.is_dir():
        with suppress(OSError):
            write_whole(entry, json.dumps([digest, imports]))
    return digest, imports


class _WithoutProse(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        return node.orelse if ast.unparse(node.test) == "TYPE_CHECKING" else node


def _imports(tree: ast.AST) -> Iterator[str]:
    """Relative imports are banned by the linter."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
