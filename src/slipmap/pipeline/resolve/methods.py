"""The methods that `compare` is asked for."""

from collections.abc import Mapping
from typing import Any

from slipmap.core.codes import Code
from slipmap.core.errors import InputError, find_name
from slipmap.study.in_memory import InMemory
from slipmap.study.method_names import METHOD_NAMES


def named_methods(asked: Any) -> dict[str, str | InMemory]:
    """What `compare` was given as `methods`, by the name that each will have in the tables."""
    found: dict[str, str | InMemory] = {}
    for item in [asked] if not isinstance(asked, list | tuple | set) else asked:
        if not isinstance(item, str | Mapping):
            message = 'Give each classifier a name, in a dict: methods={"NAME": CLASSIFIER}.'
            raise InputError(message, Code.INVALID_SETTING, "methods")
        for name, given in item.items() if isinstance(item, Mapping) else [(None, item)]:
            method = _method(given or name if isinstance(given, str | None) else given, str(name))
            name = str(method if name is None else name)
            if (isinstance(method, InMemory) and name in METHOD_NAMES) or found.setdefault(name, method) != method:
                message = f"The name '{name}' is taken, by a built-in method or by another of yours. Choose another."
                raise InputError(message, Code.INVALID_SETTING, "methods")
    return found


def _method(given: Any, name: str) -> str | InMemory:
    if isinstance(given, str):
        return find_name(given, METHOD_NAMES, "There is no method")
    if isinstance(given, type) or not (memory := InMemory.of(given, name)) or memory.kind != "classifier":
        message = f"The method '{name}' must be a built-in one's name, or an instance of a scikit-learn classifier."
        raise InputError(message, Code.INVALID_SETTING, "methods")
    return memory
