#!/usr/bin/env python3
"""Usage: fuzz/strings.py CORPUS SOURCE...

Takes the strings of Rust and TOML files, and the output of each command in `samples` folders. The short ones
are a parser's keywords, and are printed as a libFuzzer dictionary. The long ones are saved in CORPUS.
"""

import hashlib
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

TOKEN = re.compile(r"""//[^\n]*|'\\?.'|r(#+)"(?P<raw>.*?)"\1|"(?P<plain>(?:[^"\\]|\\.)*)\"""", re.DOTALL)
BEFORE_PROMPT = re.compile(r"^(?=\S*(?:[$#] |>)[a-z])", re.MULTILINE)
LONGEST_KEYWORD = 40
# A form feed parts the files of one input.
NEXT_FILE = "\f"


def literals(source: str) -> Iterator[str]:
    for token in TOKEN.finditer(source):
        plain = re.sub(r"\\\n\s*", "", token["plain"] or "")
        plain = re.sub(
            r"\\(.)", lambda escape: {"n": "\n", "r": "\r", "t": "\t"}.get(escape[1], escape[1]), plain
        )
        yield token["raw"] or plain


def values(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, list):
        for item in data:
            yield from values(item)
    elif isinstance(data, dict):
        # The files of a rule's case make a fault together.
        yield NEXT_FILE.join(values(data.get("files")))
        yield from values(list(data.values()))


def strings(file: Path) -> Iterator[str]:
    if file.parent.name == "samples":
        yield from BEFORE_PROMPT.split(file.read_text())
    elif file.suffix == ".toml":
        yield from values(tomllib.loads(file.read_text()))
    elif file.suffix == ".rs":
        yield from literals(file.read_text())


def main() -> None:
    corpus, *sources = map(Path, sys.argv[1:])
    files = [file for source in sources for file in (source.rglob("*.*") if source.is_dir() else [source])]
    for text in sorted({NEXT_FILE, *(text for file in files for text in strings(file) if text)}):
        data = text.encode()
        if len(data) <= LONGEST_KEYWORD:
            print('"' + "".join(f"\\x{byte:02x}" for byte in data) + '"')
        else:
            (corpus / hashlib.sha1(data).hexdigest()).write_bytes(data)


main()
