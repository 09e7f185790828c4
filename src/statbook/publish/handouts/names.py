"""The names that a cell's code gives values to, and those that it takes from earlier cells."""

import ast
from collections.abc import Iterable
from symtable import SymbolTable, symtable

from IPython.core.inputtransformer2 import TransformerManager


def parsed(code: str) -> ast.Module:
    """Magics count as calls. A starter with blanks may not parse, and then counts as empty."""
    try:
        return ast.parse(TransformerManager().transform_cell(code.removeprefix("%%capture\n")))
    except SyntaxError:
        return ast.parse("")


def defined(code: str) -> set[str]:
    return {name for statement in parsed(code).body for name in _defined(_table(statement))}


def needed(cells: Iterable[str]) -> set[str]:
    """What is read before it is defined, Python's own names included."""
    have: set[str] = set()
    need: set[str] = set()
    for statement in (statement for code in cells for statement in parsed(code).body):
        table = _table(statement)
        # `x = x + 1` needs an x. A loop or a function seldom needs a name that it sets.
        own = set() if isinstance(statement, ast.Assign) else _defined(table)
        need |= _read(table) - have - own
        have |= _defined(table)
    return need


def _table(statement: ast.stmt) -> SymbolTable:
    return symtable(ast.unparse(statement), "cell", "exec")


def _defined(table: SymbolTable) -> set[str]:
    symbols = table.get_symbols()
    return {symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()}


def _read(table: SymbolTable) -> set[str]:
    symbols = (symbol for symbol in table.get_symbols() if symbol.is_global())
    own = {symbol.get_name() for symbol in symbols if symbol.is_referenced()}
    return own.union(*map(_read, table.get_children()))
