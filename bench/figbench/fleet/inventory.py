"""The file that lists the cards that should be there."""

import re
from pathlib import Path

from figbench.errors import BadInput
from figbench.user_files import read_text

MAX_FILE_BYTES = 2**24

_CARD = re.compile(r"(?<![\w-])(?:(?:GPU|MIG)-[0-9a-f][\w-]*|CPU-[\w.-]+)", re.IGNORECASE)
_HEADING = re.compile(r"\buuid\b|\bgpu_uuid\b", re.IGNORECASE)


def read_inventory(path: Path) -> list[str]:
    """Any text with UUIDs in its lines, as `nvidia-smi -L` or a spreadsheet writes."""
    lines = read_text(path, MAX_FILE_BYTES).splitlines()
    cards: list[str] = []
    strays: list[tuple[int, str]] = []
    for number, line in enumerate(lines, start=1):
        text = "" if line.lstrip(' \t"').startswith("#") else line
        names = _CARD.findall(text)
        # A host may be called gpu-01, so whole UUIDs come first.
        whole = [name for name in names if name.count("-") >= 5]
        cards += whole or names
        if not names and _HEADING.search(text) and not cards:
            strays = []  # a spreadsheet's title rows
        elif not names and text.strip(' \t,;"'):
            strays.append((number, line))
    for number, line in strays:
        raise BadInput(f"{path}, line {number}: expected a card's UUID, got {line[:60]!r}")
    if not cards:
        raise BadInput(f"{path} lists no card")
    return cards
