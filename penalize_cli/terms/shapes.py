"""Shape expressions such as `D*(2+log(n/D))`. They are parsed and walked, never run as Python."""

import ast
import math
import warnings
from collections.abc import Callable, Mapping

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import suggestion

MAX_LENGTH = 300


def lchoose(n: Array | float, k: Array | float) -> Array:
    """The logarithm of the binomial coefficient; NaN unless 0 ≤ k ≤ n."""

    def one(n: float, k: float) -> float:
        if not 0 <= k <= n < 1e300:
            return math.nan
        return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    return np.vectorize(one, otypes=[float])(n, k)


def _times(a: Array, b: Array) -> Array:
    """Multiplication in which 0 × ∞ is 0, as `D*log(n/D)` needs at D = 0."""
    return np.where((a == 0) | (b == 0), 0.0, a * b)


FUNCTIONS: dict[str, tuple[int, Callable[..., Array]]] = {
    "log": (1, np.log),
    "ln": (1, np.log),
    "sqrt": (1, np.sqrt),
    "exp": (1, np.exp),
    "lchoose": (2, lchoose),
}
OPERATORS: dict[type, Callable[..., Array]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: _times,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}


@datatype
class Shape:
    text: str
    tree: ast.expr

    @classmethod
    def parse(cls, text: str) -> "Shape":
        if len(text) > MAX_LENGTH:
            raise InputError(f"`shape` is {len(text):,} characters long, over the limit of {MAX_LENGTH}")
        try:
            with warnings.catch_warnings(action="ignore"):
                shape = cls(text, ast.parse(text.strip().replace("^", "**"), mode="eval").body)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise InputError(f'`shape` "{text}" is not arithmetic; write it like "D*(2+log(n/D))"') from None
        shape.evaluate(dict.fromkeys(shape.names, 1.0))
        return shape

    @property
    def names(self) -> list[str]:
        """The variables that the expression uses."""
        called = [node.func for node in ast.walk(self.tree) if isinstance(node, ast.Call)]
        return sorted({n.id for n in ast.walk(self.tree) if isinstance(n, ast.Name) and n not in called})

    def evaluate(self, variables: Mapping[str, Array | float]) -> Array:
        with np.errstate(all="ignore"):
            return self._value(self.tree, variables)

    def _value(self, node: ast.expr, variables: Mapping[str, Array | float]) -> Array:
        match node:
            case ast.Constant(value=int(value) | float(value)) if not isinstance(value, bool):
                return np.asarray(value if value < 1e308 else np.inf, float)
            case ast.Name(id=name):
                return np.asarray(variables[self._resolve(name, variables)], float)
            case ast.UnaryOp(op=op, operand=operand) if type(op) in OPERATORS:
                return OPERATORS[type(op)](self._value(operand, variables))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in OPERATORS:
                return OPERATORS[type(op)](self._value(left, variables), self._value(right, variables))
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                if name.lower() not in FUNCTIONS:
                    raise self._error(f'has the unknown function "{name}"; {suggestion(name, FUNCTIONS)}')
                count, function = FUNCTIONS[name.lower()]
                if len(arguments) != count:
                    raise self._error(f"gives {name} {len(arguments)} arguments, where it takes {count}")
                return function(*(self._value(argument, variables) for argument in arguments))
        raise self._error(f'may hold only numbers, names, + - * / ^ and functions, not "{ast.unparse(node)}"')

    def _resolve(self, name: str, known: Mapping[str, object]) -> str:
        for candidate in (name, *known):
            if candidate in known and candidate.casefold() == name.casefold():
                return candidate
        if name.lower() == "n":
            raise self._error("uses the sample size, which a table does not hold; pass `n`")
        raise self._error(f'has the unknown name "{name}"; {suggestion(name, known)}')

    def _error(self, fact: str) -> InputError:
        return InputError(f'`shape` "{self.text}" {fact}')
