"""Compiles a thread's functions again as generators, so that the thread can be put down at a wait.

A call `f(x)` becomes `(yield from r) if type(r := stepped(f)(x)) is Steps else r`. `stepped` gives
back any function that it has no source for, so that is an ordinary call.
"""

import ast
import builtins
import functools
import inspect
import itertools
import linecache
import types
from collections.abc import Callable, Generator, Iterator
from typing import Any

from ._turns import Wait, always

# A call of a method is rewritten only if it has one of these names, or is on `self`.
_MAY_WAIT = {"acquire", "get", "join", "put", "result", "run", "select", "sleep", "wait", "wait_for"}
_NOT_PLAIN = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_OWN_SCOPES = (
    ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda,
    ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp,
)
_CALL = "(yield from _result_.steps) if _is_steps_(_result_ := _stepped_(F)()) else _result_"
_ROUNDS_IN_A_TURN = 1000

StepsOf = Callable[..., Generator[Wait, None, Any]]

own_files: set[str] = set()
"""The script and its siblings."""
_by_hand: dict[Callable[..., Any], StepsOf] = {}
_compiled: dict[tuple[str, types.CodeType], types.CodeType | None] = {}
_rounds = itertools.count(1)


class Steps:
    """Tells a rewritten call from one that gave a generator of its own."""

    def __init__(self, function: StepsOf, /, *arguments: Any, **options: Any) -> None:
        self.steps = function(*arguments, **options)


def by_hand(function: Callable[..., Any], steps: StepsOf) -> None:
    _by_hand[function] = steps


def stepped(function: Any) -> Any:
    steps = _steps_of(function)
    return function if steps is None else functools.partial(Steps, steps)


def _steps_of(function: Any) -> StepsOf | None:
    kind = type(function)
    if kind is types.MethodType:
        steps = _steps_of(function.__func__)
        return steps and types.MethodType(steps, function.__self__)
    if kind is staticmethod:
        return _steps_of(function.__func__)
    if kind is functools.partial:
        steps = _steps_of(function.func)
        return steps and functools.partial(steps, *function.args, **function.keywords)
    if kind is types.BuiltinMethodType and function.__qualname__ == "Context.run":
        return functools.partial(_in_context, function.__self__)
    if kind is not types.FunctionType:
        return None
    if function in _by_hand:
        return _by_hand[function]
    key = (function.__code__.co_filename, function.__code__)
    if key[0] in own_files and key not in _compiled:
        _compiled[key] = _compile(function.__code__, ast.parse("".join(linecache.getlines(key[0]))))
    code = _compiled.get(key)
    if code is None:
        return None
    made = types.FunctionType(code, function.__globals__, None, function.__defaults__, function.__closure__)
    made.__kwdefaults__ = function.__kwdefaults__
    return made


def _in_context(
    context: Any, function: Any, /, *arguments: Any, **options: Any
) -> Generator[Wait, None, Any]:
    """`asyncio.to_thread` calls its function through `Context.run`."""
    result = context.run(stepped(function), *arguments, **options)
    if not isinstance(result, Steps):
        return result
    while True:
        try:
            wait = context.run(next, result.steps)
        except StopIteration as end:
            return end.value
        yield wait


def prepare(*functions: Any) -> None:
    """For functions of the standard library, whose source is there only while the snapshot is made."""
    for function in functions:
        code = function.__code__
        source = inspect.getsource(inspect.getmodule(function) or function)
        _compiled[code.co_filename, code] = _compile(code, ast.parse(source))


def _first_line(node: Any) -> int:
    return int(min(part.lineno for part in [node, *getattr(node, "decorator_list", [])]))


def _compile(code: types.CodeType, module: ast.Module) -> types.CodeType | None:
    line = code.co_firstlineno
    module.body = [node for node in module.body if _first_line(node) <= line <= (node.end_lineno or 0)]
    functions = [node for node in ast.walk(module) if isinstance(node, ast.FunctionDef | ast.Lambda)]
    found = [node for node in functions if _first_line(node) == line]
    if len(found) != 1 or code.co_flags & _NOT_PLAIN:
        return None
    # Its parameters' defaults belong to the scope around it.
    function = found[0]
    rewriter = _Rewriter(code)
    if isinstance(function, ast.Lambda):
        function.body = rewriter.visit(function.body)
    else:
        function.body = rewriter.visit(ast.Module(function.body, [])).body
    for made in _all_code(compile(ast.fix_missing_locations(module), code.co_filename, "exec")):
        is_it = made.co_qualname == code.co_qualname and made.co_firstlineno == line
        if is_it and made.co_flags & inspect.CO_GENERATOR and made.co_freevars == code.co_freevars:
            return made
    return None


def _all_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _all_code(constant)


def _parsed(text: str, place: ast.AST) -> Any:
    statement = ast.parse(text).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, place)
    return statement


class _Rewriter(ast.NodeTransformer):
    def __init__(self, code: types.CodeType) -> None:
        self._code = code

    def visit(self, node: ast.AST) -> Any:
        return node if isinstance(node, _OWN_SCOPES) else super().visit(node)

    def _may_wait(self, function: ast.expr) -> bool:
        if isinstance(function, ast.Name):
            return function.id != self._code.co_name and not hasattr(builtins, function.id)
        if isinstance(function, ast.Attribute):
            return function.attr in _MAY_WAIT or getattr(function.value, "id", "") == "self"
        return False

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if not self._may_wait(node.func):
            return node
        choice: ast.IfExp = _parsed(_CALL, node).value
        test: Any = choice.test
        call = test.args[0].value
        call.func.args = [node.func]
        call.args = node.args
        call.keywords = node.keywords
        return choice

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.value = node.value and self.visit(node.value)
        return node

    def visit_With(self, node: ast.With) -> ast.AST:
        """Once a lock is free, `with` takes it with no wait."""
        self.generic_visit(node)
        for item in node.items:
            if self._code.co_filename in own_files:
                waiting = _parsed("(yield from _once_free_())", node).value
                waiting.value.args = [item.context_expr]
                item.context_expr = waiting
        return node

    def visit_While(self, node: ast.While) -> ast.AST:
        """A thread that spins on a flag must let another set it."""
        self.generic_visit(node)
        if self._code.co_filename in own_files:
            node.body.insert(0, _parsed("if (_result_ := _pause_()): yield _result_", node))
        return node

    def visit_For(self, node: ast.For) -> Any:
        """`for item in iter(queue.get, None)` waits inside a built-in, so it is spelled out."""
        match node.iter:
            case ast.Call(ast.Name("iter"), [ast.Attribute(attr="get") as get, end]) if not node.orelse:
                loop = _parsed("while (_item_ := F()) is not END and _item_ != END: TARGET = _item_", node)
                is_not_end, differs = loop.test.values
                is_not_end.left.value.func = ast.Name(f"_get_{node.lineno}_", ast.Load())
                is_not_end.comparators = differs.comparators = [ast.Name(f"_end_{node.lineno}_", ast.Load())]
                loop.body[0].targets = [node.target]
                loop.body += node.body
                start = _parsed(f"_get_{node.lineno}_, _end_{node.lineno}_ = GET, END", node)
                start.value.elts = [get, end]
                return [start, self.visit_While(loop)]
        return self.generic_visit(node)


def _pause() -> Wait | None:
    return None if next(_rounds) % _ROUNDS_IN_A_TURN else Wait(always)


def install() -> None:
    """Rewritten code keeps its own module's globals, so these are built-ins."""
    vars(builtins).update(_stepped_=stepped, _is_steps_=Steps.__instancecheck__, _pause_=_pause)
