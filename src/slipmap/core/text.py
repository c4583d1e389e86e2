"""From bytes to text."""

import codecs

lazy import chardet

from slipmap.core.codes import Code
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, giving

# Korean is read as EUC-KR, the usual part of cp949, whose rare syllables look like Polish.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp874", "cp932", "gb18030", "euc_kr", "big5"),
    *(f"cp{page}" for page in range(1250, 1259)),
)
UTF8_ENCODINGS = ("ascii", "utf-8", "utf-8-sig")
_MIN_CONFIDENCE = 0.032
"""Of chardet. Below it, as in a table of many numbers and few words, about half of its answers are wrong."""


def detect_encoding(data: bytes) -> tuple[str, float]:
    """Return the name of the codec that `data` is most likely in, and chardet's confidence from 0 to 1."""
    match = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, compat_names=False)
    return codecs.lookup(match["encoding"] or "utf-8").name, match["confidence"]


def require_encoding(data: bytes, file_name: str) -> str:
    """Return the encoding of a layer's text, with a note unless it is UTF-8. Raise InputError if it is in doubt."""
    encoding, confidence = detect_encoding(data)
    if encoding in UTF8_ENCODINGS:
        return encoding
    example = giving(file_name, "encoding", "cp1252")
    if confidence < _MIN_CONFIDENCE:
        raise InputError(
            f"{file_name} is not UTF-8, and has too little text to show its encoding. Save it as UTF-8, or give the "
            f"encoding: {example} for Western Europe and the Americas, or cp1250, cp1251, gbk and so on.",
            Code.AMBIGUOUS_INPUT,
            "encoding",
        )
    message = (
        f"{file_name} is not UTF-8, and was read as {encoding}. If names look wrong, give its own, as in {example}."
    )
    report(Code.ENCODING, message, "encoding")
    return encoding
