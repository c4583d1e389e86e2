"""The pages' templates, and how they show numbers."""

from typing import Any

import jinja2


def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("slipmap.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"number": number, "percent": percent, "attr_or_none": dict.get}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template(name)


def number(value: Any, digits: int = 3) -> str:
    if isinstance(value, str) or value is None:
        return value or "\u2013"
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) or isinstance(value, int) else f"{value:.{digits}g}"


def percent(share: float | None) -> str:
    if share is None:
        return "\u2013"
    return f"{share:.1%}" if 1e-6 < min(share, 1 - share) < 0.0095 else f"{share:.0%}"
