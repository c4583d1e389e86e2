"""Figures as text, for a page or a notebook."""

import base64
import io
from typing import Any


def data_url(image: Any) -> str:
    """A light copy of a Pillow image, at half its size."""
    buffer = io.BytesIO()
    image.reduce(2).save(buffer, "WEBP", quality=80, method=0)
    return "data:image/webp;base64," + base64.b64encode(buffer.getvalue()).decode()
