"""Finds a server's own words in an answer that is not the data.

Databases report a failed query with status 200, so only the body can tell.
"""

import html
import json
import os
import re
import textwrap
from pathlib import Path

# A message comes before the data or, if the query failed midway, after it.
END_BYTES = 65_536
_LONGEST_QUOTE = 400

_WEB_PAGE = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body)", re.IGNORECASE)
_UNSEEN = re.compile(r"<(script|style)\b.*?(</\1>|\Z)|<[^<>]*>", re.IGNORECASE | re.DOTALL)
_VOTABLE_ERROR = re.compile(
    r"""<INFO(?=[^<>]*name=["']QUERY_STATUS["'])(?=[^<>]*value=["']ERROR["'])[^<>]*>"""
    r"\s*(?:<!\[CDATA\[(?P<verbatim>.*?)\]\]>|(?P<escaped>[^<]*))",
    re.DOTALL,
)
_VIZIER_ERROR = re.compile(r"^#INFO\s+Error=(.*)", re.MULTILINE)
_JSON_FIELDS = ("msg", "message", "error")


def _quoted(words: str) -> str:
    """The words on one short line, with nothing in them that a terminal would obey."""
    printable = "".join(letter if letter.isprintable() else " " for letter in words)
    return f'"{textwrap.shorten(printable, _LONGEST_QUOTE, placeholder=" ...")}"'


def _json_message(text: str) -> str:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        return text
    return next((str(fields[name]) for name in _JSON_FIELDS if name in fields), text)


def _complaint(text: str) -> tuple[str, str] | None:
    """What went wrong and the server's words for it, or None if the text may be data."""
    if _WEB_PAGE.match(text):
        words = html.unescape(_UNSEEN.sub(" ", text))
        return "the server sent a web page in place of the data", words
    if found := _VOTABLE_ERROR.search(text):
        return "the query failed", found["verbatim"] or html.unescape(found["escaped"] or "")
    if lines := _VIZIER_ERROR.findall(text):
        return "the query failed", " ".join(lines)
    # No file that we download is JSON.
    if text.lstrip().startswith("{"):
        return "the query failed", _json_message(text)
    return None


def _with_words(problem: str, words: str) -> str:
    return f"{problem}: {_quoted(words)}" if words.strip() else problem


def _decoded(body: bytes) -> str:
    return body.decode("utf-8-sig", errors="replace")


def describe_refusal(status: int, body: bytes) -> str:
    """An error status, with whatever the server said about it."""
    text = _decoded(body)
    _, words = _complaint(text) or ("", text)
    return _with_words(f"the server answered {status}", words)


def complaint_in(path: Path) -> str | None:
    """Why a file that came with status 200 is not the data, or None if it may be."""
    with path.open("rb") as file:
        ends = file.read(END_BYTES)
        file.seek(max(file.tell(), file.seek(0, os.SEEK_END) - END_BYTES))
        ends += file.read()
    found = _complaint(_decoded(ends))
    return None if found is None else _with_words(*found)
