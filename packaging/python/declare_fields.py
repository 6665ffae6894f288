"""Copies the generated module from stdin to stdout, and declares the fields of each record.

UniFFI states their types only as those of the constructor's arguments, where stubgen does not look.
"""

import ast
import sys

module = ast.parse(sys.stdin.read())
for record in module.body:
    if not isinstance(record, ast.ClassDef) or "dataclass" not in map(ast.unparse, record.decorator_list):
        continue
    (constructor,) = (it for it in record.body if isinstance(it, ast.FunctionDef) and it.name == "__init__")
    for field in constructor.args.kwonlyargs:
        record.body += ast.parse(ast.unparse(field)).body
    record.decorator_list = []
print(ast.unparse(module))
