#!/usr/bin/env python3
"""Usage: fuzz/strings.py CORPUS SOURCE...

Takes the string literals of Rust files. The short ones are a parser's keywords, and are printed as a
libFuzzer dictionary. The long ones are the samples of its tests, and are saved in CORPUS.
"""

import hashlib
import re
import sys
from pathlib import Path

TOKEN = re.compile(r"""//[^\n]*|'\\?.'|r(#+)"(?P<raw>.*?)"\1|"(?P<plain>(?:[^"\\]|\\.)*)\"""", re.DOTALL)
LONGEST_KEYWORD = 40


def literals(source: str) -> list[bytes]:
    found = []
    for token in TOKEN.finditer(source):
        plain = re.sub(r"\\\n\s*", "", token["plain"] or "")
        plain = re.sub(
            r"\\(.)", lambda escape: {"n": "\n", "r": "\r", "t": "\t"}.get(escape[1], escape[1]), plain
        )
        found.append((token["raw"] or plain).encode())
    return found


def main() -> None:
    corpus, *sources = map(Path, sys.argv[1:])
    files = [file for source in sources for file in (source.rglob("*.rs") if source.is_dir() else [source])]
    # A form feed parts the files of one input.
    for text in sorted({b"\f", *(text for file in files for text in literals(file.read_text()) if text)}):
        if len(text) <= LONGEST_KEYWORD:
            print('"' + "".join(f"\\x{byte:02x}" for byte in text) + '"')
        else:
            (corpus / hashlib.sha1(text).hexdigest()).write_bytes(text)


main()
