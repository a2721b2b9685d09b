"""The functions of C, C++ and CUDA, and their names as PGI's compilers mangle them."""

import re
from collections.abc import Iterator
from functools import partial

import pycxxfilt
import tree_sitter_c
import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

from profrepair.core.text import decode
from profrepair.formats.pgprof.extents.definition import Definition
from profrepair.names.mangling import is_safe_to_demangle

_CUDA_WORDS = re.compile(
    rb"\b__(?:global|device|host|shared|constant|managed|forceinline|noinline|restrict)__\b"
    rb"|\b__launch_bounds__\s*+\([^()]*+\)|<<<[^;<]*?>>>"
)
_NAMES = {"identifier", "field_identifier", "destructor_name", "operator_name"}
_CFRONT_OPERATORS = {
    "+": "pl", "-": "mi", "*": "ml", "/": "dv", "%": "md", "=": "as", "==": "eq", "!=": "ne", "<": "lt", ">": "gt",
    "<=": "le", ">=": "ge", "+=": "apl", "-=": "ami", "*=": "amu", "/=": "adv", "<<": "ls", ">>": "rs", "++": "pp",
    "--": "mm", "()": "cl", "[]": "vc", "->": "rf", "!": "nt", "&": "ad", "|": "or", "^": "er", "~": "co",
}  # fmt: skip


def definitions(content: bytes, is_c: bool) -> Iterator[Definition]:
    plain = _CUDA_WORDS.sub(lambda words: re.sub(rb"[^\n]", b" ", words[0]), content)
    # People compile C++ under the name `.c`, and C with its old-style definitions is no C++.
    trees = []
    for grammar in (tree_sitter_c, tree_sitter_cpp) if is_c else (tree_sitter_cpp,):
        trees.append(Parser(Language(grammar.language())).parse(plain))
        if not trees[-1].root_node.has_error:
            trees = trees[-1:]
            break
    waiting = [tree.root_node for tree in trees]
    while waiting:
        node = waiting.pop()
        if node.type != "function_definition":
            waiting += node.named_children
        elif definition := _definition(node):
            yield definition
        else:
            # A macro before a class or a namespace can make it look like a function.
            waiting += node.named_children


def _definition(node: Node) -> Definition | None:
    name, body = _name_of(node), node.child_by_field_name("body")
    if name is None or body is None or (body.has_error and not _braces_pair_up(body)):
        return None
    start = node.parent if node.parent and node.parent.type == "template_declaration" else node
    spelt = "".join(decode(name.text or b"").split())
    return Definition(
        range(start.start_point[0] + 1, name.start_point[0] + 2), node.end_point[0] + 1, partial(_matches_name, spelt)
    )


def _name_of(definition: Node) -> Node | None:
    node, is_function = definition.child_by_field_name("declarator"), False
    while node is not None and node.type not in _NAMES:
        is_function |= node.type == "function_declarator"
        inner = node.child_by_field_name("declarator") or node.child_by_field_name("name")
        node = inner or next(iter(node.named_children), None)
    return node if is_function else None


def _braces_pair_up(body: Node) -> bool:
    """Macros trouble the parser harmlessly. Braces in both arms of an `#if` make it misjudge the end."""
    depth, waiting = 0, [body]
    while waiting:
        node = waiting.pop()
        if node.type.startswith("preproc_") and node.has_error:
            return False
        if node.type in ("{", "}"):
            depth += 1 if node.type == "{" else -1
            if node.is_missing or (depth == 0 and waiting):
                return False
        waiting += reversed(node.children)
    return depth == 0


def _matches_name(name: str, recorded: str) -> bool:
    if recorded.startswith("_Z"):
        if not is_safe_to_demangle(recorded):
            return False
        try:
            recorded = pycxxfilt.demangle(recorded) or recorded
        except ValueError:
            return False
    if name.startswith("operator") and not name.isidentifier():
        code = _CFRONT_OPERATORS.get(name.removeprefix("operator"))
        return recorded.startswith(f"__{code}__") or f"{name}(" in "".join(recorded.split()) + "("
    if recorded.startswith(("__ct__", "__dt__")):
        return name.startswith("~") == recorded.startswith("__dt__") and name.removeprefix("~") in recorded
    # cfront puts the class and the arguments after `__`. A demangled name has them around it.
    return bool(re.search(rf"(?:\A_?|::|[ *&]){re.escape(name)}(?:\Z|__[FQ\dt]|\s*[(<\[])", recorded))
