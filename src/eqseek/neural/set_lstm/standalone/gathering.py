"""Gathers some of eqseek's definitions, and all that they use, into the source of one module.

A method comes along if any gathered code names it. A module of stand-ins replaces what would bring
other libraries with it: each definition there takes the place of all that have its name, and a
class named `Portable...` lends its methods to its base.
"""

from __future__ import annotations

import ast
import copy
import sys
from collections.abc import Callable, Iterable, Iterator
from importlib.resources import files
from typing import Any, NamedTuple

LIBRARIES = {"torch", "numpy", *sys.stdlib_module_names}
_ANNOTATIONS = "annotation", "returns"
_IMPORTS = ast.Import, ast.ImportFrom
LENDER = "Portable"
# Torch cannot exchange arrays with an absent NumPy, and its own NumPy has no generators.
_DIVERTED = {
    "from_numpy": "to_tensor", "as_tensor": "to_tensor", "numpy": "to_array",
    "default_rng": "Uniforms",
}  # fmt: skip


class GlobalName(NamedTuple):
    module: str
    name: str


class SourceNode(NamedTuple):
    """A definition or a method, and the module in which its names are looked up."""

    module: str
    node: ast.stmt


class Gatherer:
    def __init__(self, stand_ins: str, methods: Iterable[str]) -> None:
        self._stand_ins, self._attributes = stand_ins, {"forward", *methods}
        self._scopes: dict[str, dict[str, ast.stmt]] = {}
        self._copies: dict[SourceNode, ast.stmt] = {}
        self._imports: set[str] = set()
        self._names: dict[GlobalName, str] = {}  # in the gathered module, where no two may be alike

    def source(self, module: str, names: Iterable[str]) -> str:
        """Imports and definitions. NumPy is left to the caller to import, as `np`."""
        for name in names:
            self._resolve(module, name)
        reached = -1
        while reached < (reached := len(self._names) + len(self._attributes)):
            nodes = {key: self._definition(key) for key in list(self._names)}
        lines, last = sorted(self._imports - {"import numpy as np"}), None
        for key in self._in_order(nodes):
            heading = f"\n\n# From {key.module}\n" * (key.module != last)
            lines.append(f"{heading}\n{ast.unparse(nodes[key])}")
            last = key.module
        return "\n".join(lines) + "\n"

    def _scope(self, module: str) -> dict[str, ast.stmt]:
        """The statement that binds each of a module's names."""
        if module not in self._scopes:
            path = module.partition(".")[2].replace(".", "/") + ".py"
            tree = ast.parse(files("eqseek").joinpath(path).read_text("utf-8"))
            imports = [node for node in ast.walk(tree) if isinstance(node, _IMPORTS)]
            nodes = [*imports, *tree.body]
            self._scopes[module] = {name: node for node in nodes for name in _bound_by(node)}
        return self._scopes[module]

    def _origin(self, module: str, name: str) -> GlobalName | None:
        """Where a name is defined, unless it is a library's or built in."""
        if name in self._scope(module) and _defines(self._scope(self._stand_ins).get(name)):
            return GlobalName(self._stand_ins, name)
        node = self._scope(module).get(name)
        if not isinstance(node, _IMPORTS):
            return None if node is None else GlobalName(module, name)
        alias = next(each for each in node.names if _alias(each) == name)
        source = str(getattr(node, "module", alias.name))
        if source.startswith("eqseek."):
            return self._origin(source, alias.name)
        if source.partition(".")[0] not in LIBRARIES:
            raise ImportError(f"{module} would need {source}; give it a stand-in")
        alone = copy.copy(node)
        alone.names = [alias]
        self._imports.add(ast.unparse(alone))
        return None

    def _resolve(self, module: str, name: str) -> str:
        """Gather what a name stands for, and return its name in the gathered module."""
        if (key := self._origin(module, name)) is None:
            return name
        for sibling in [key.name, *_bound_by(self._scope(key.module)[key.name])]:
            if (own := GlobalName(key.module, sibling)) not in self._names:
                is_taken = sibling in self._names.values()
                self._names[own] = sibling + f"_{len(self._names)}" * is_taken
        return self._names[key]

    def _definition(self, key: GlobalName) -> ast.stmt:
        node = self._scope(key.module)[key.name]
        if not isinstance(node, ast.ClassDef):
            found = self._rewritten(SourceNode(key.module, node), is_member=False)
        else:
            shell = copy.copy(node)
            shell.body = []
            found = self._rewritten(SourceNode(key.module, shell))
            assert isinstance(found, ast.ClassDef)
            found.body = [*map(self._rewritten, self._members(key, node))] or [ast.Pass()]
        if isinstance(found, ast.FunctionDef | ast.ClassDef):
            found.name = self._names[key]
        return found

    def _members(self, key: GlobalName, node: ast.ClassDef) -> Iterator[SourceNode]:
        lent = [
            member
            for name, lender in self._scope(self._stand_ins).items()
            if isinstance(lender, ast.ClassDef) and name.startswith(LENDER)
            if ast.unparse(lender.bases[0]) == key.name
            for member in lender.body
            if isinstance(member, ast.FunctionDef)
        ]
        for member in node.body:
            if not isinstance(member, ast.FunctionDef) or (
                member.name not in [each.name for each in lent]
                and (member.name in self._attributes or member.name.startswith("__"))
            ):
                yield SourceNode(key.module, member)
        yield from (SourceNode(self._stand_ins, member) for member in lent)

    def _rewritten(self, part: SourceNode, is_member: bool = True) -> ast.stmt:
        """A copy, with its global names as the gathered module has them."""
        if part in self._copies:
            return self._copies[part]
        node = copy.deepcopy(part.node)
        used = list(_evaluated(node))
        stored = [n.id for n in used if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
        local = {*stored, *(n.arg for n in used if isinstance(n, ast.arg))}
        if not is_member:
            local -= {*_bound_by(node)}
        self._copies[part] = _transformed(node, lambda each: self._moved(each, part.module, local))
        return node

    def _moved(self, node: ast.AST, module: str, local: set[str]) -> ast.AST | None:
        """What takes a node's place in the gathered module, if it does not stay as it is."""
        match node:
            case ast.Import() | ast.ImportFrom():  # within a function
                return ast.Pass()
            case ast.Name(id=name) if name not in local:
                return ast.Name(self._resolve(module, name))
            case ast.Call(func=ast.Attribute(value=tensor, attr="numpy")):
                node.args = [tensor]
            case ast.Attribute(attr=name) if name in _DIVERTED and module != self._stand_ins:
                return ast.Name(self._resolve(self._stand_ins, _DIVERTED[name]))
            case ast.Attribute(attr=name):
                self._attributes.add(name)
        return None

    def _in_order(self, nodes: dict[GlobalName, ast.stmt]) -> list[GlobalName]:
        """One key for each statement: as the source has them, but after what they need at once."""
        keys = {name: key for key, name in self._names.items()}
        places = {key: (key.module, self._scope(key.module)[key.name].lineno) for key in nodes}
        placed: dict[tuple[str, int], GlobalName] = {}

        def place(key: GlobalName) -> None:
            for each in _evaluated(nodes[key], is_called=False):
                needed = keys.get(getattr(each, "id", ""), key)
                if places[needed] != places[key]:
                    place(needed)
            placed.setdefault(places[key], key)

        for key in sorted(nodes, key=places.__getitem__):
            place(key)
        return list(placed.values())


def _transformed(node: Any, change: Callable[[ast.AST], ast.AST | None]) -> Any:
    """With `change` applied from the top down, except to annotations."""
    if isinstance(node, list):
        return [_transformed(each, change) for each in node]
    if not isinstance(node, ast.AST):
        return node
    if changed := change(node):
        return changed
    for field, value in ast.iter_fields(node):
        if field not in _ANNOTATIONS:
            setattr(node, field, _transformed(value, change))
    return node


def _alias(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _defines(node: ast.stmt | None) -> bool:
    return node is not None and not isinstance(node, _IMPORTS)


def _bound_by(node: ast.stmt) -> list[str]:
    match node:
        case ast.FunctionDef() | ast.ClassDef():
            return [node.name]
        case ast.Import() | ast.ImportFrom():
            return [*map(_alias, node.names)]
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
            return [each.id for each in ast.walk(target) if isinstance(each, ast.Name)]
    return []


def _evaluated(node: ast.AST, is_called: bool = True) -> Iterator[ast.AST]:
    """Every node but those in annotations and, unless `is_called`, in the bodies of functions."""
    yield node
    for field, value in ast.iter_fields(node):
        is_deferred = field == "body" and isinstance(node, ast.FunctionDef) and not is_called
        if field not in _ANNOTATIONS and not is_deferred:
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    yield from _evaluated(child, is_called)
