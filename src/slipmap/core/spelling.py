"""What makes two spellings the same name."""

import re
import unicodedata


def label_key(label: str) -> str:
    """A name without its letter case, spacing, Unicode form, invisible letters and a full stop after its last word."""
    visible = "".join(one for one in label if one.isspace() or unicodedata.category(one) not in ("Cf", "Cc"))
    key = " ".join(unicodedata.normalize("NFKC", visible).casefold().split())
    return re.sub(r"(?<=[^\W\d]{2})[.,;。]$", "", key)
