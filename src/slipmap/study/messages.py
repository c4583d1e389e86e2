"""The schema's complaints, in the user's terms."""

import re
from itertools import takewhile
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

from slipmap.core.codes import Code
from slipmap.core.diagnostics import Diagnostic
from slipmap.core.errors import suggestion
from slipmap.study.in_memory import InMemory
from slipmap.study.layers import ReadOptions

_FORM = re.compile(r"^(constrained-|function-|tuple\[|\[key\]$|int$|str$)")
_OPTIONAL_SECTIONS = ("inventory", "waves", "stability")


def explain(error: ValidationError, schema: type[BaseModel]) -> list[Diagnostic]:
    """One for each fault in a study."""
    faults: dict[tuple[str, ...], dict[str, Any]] = {}
    for fault in error.errors():
        # Where a key takes several forms, each complains, under a name of pydantic's; the first speaks for all.
        location = tuple(takewhile(lambda part: not _FORM.search(part), map(str, fault["loc"])))
        faults.setdefault(location, {**fault, "loc": location})
    return [
        Diagnostic.of(Code.INVALID_SETTING, _explain_one(fault, schema), ".".join(location))
        for location, fault in faults.items()
    ]


def _explain_one(fault: dict[str, Any], schema: type[BaseModel]) -> str:
    location = [str(part) for part in fault["loc"]]
    key = ".".join(location)
    given = repr(fault["input"]) if len(repr(fault["input"])) < 80 else f"a {type(fault['input']).__name__}"
    given = f"a {fault['input'].type_name}" if isinstance(fault["input"], InMemory) else given
    match fault["type"]:
        case "extra_forbidden":
            return f"Unknown key '{key}'. {_where_it_belongs(location, schema)}"
        case "missing":
            return f"The key '{key}' is missing. Add it."
        case "value_error":
            return f"In [{key}], {fault['ctx']['error']}.".replace("?.", "?")
        case "literal_error":
            choices = re.findall(r"'([^']*)'", fault["ctx"]["expected"])
            return f"'{key}' cannot be {given}. {suggestion(str(fault['input']), choices)}"
        case "string_pattern_mismatch":
            return f"'{key}' cannot be {given}. Give a year, or a date such as 2005-10-08."
        case "model_type" | "dict_type":
            example = ', such as method = "forest"' if key == "model" else ""
            return f"'{key}' cannot be {given}: give it keys of its own, as a dict or under [{key}]{example}."
    rule = fault["msg"].replace("Input should", "it should").replace("a valid tuple", "a list in [brackets]")
    return f"'{key}' cannot be {given}: {rule}."


def _where_it_belongs(location: list[str], schema: type[BaseModel]) -> str:
    *parents, key = location
    if parents and key in schema.model_fields:
        return "It belongs at the top of the file, before the first [section]."
    for name, field in schema.model_fields.items():
        is_a_section = isinstance(field.default, BaseModel) or (not parents and name in _OPTIONAL_SECTIONS)
        if is_a_section and key in _section(schema, name).model_fields.keys() - ReadOptions.model_fields.keys():
            return f"It belongs under [{name}]."
    section: Any = schema
    for name in parents:
        section = get_args(section)[1] if get_origin(section) is dict else _section(section, name)
    return suggestion(key, section.model_fields)


def _section(parent: type[BaseModel], key: str) -> Any:
    annotation = parent.model_fields[key].annotation
    return annotation if get_origin(annotation) in (dict, None) else get_args(annotation)[0]
