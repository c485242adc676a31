"""What an operator has decided about cards. Unlike the index, these files cannot be made again."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from figbench.errors import BadInput
from figbench.storage import new_stem, write

FOLDER = "decisions"

Time = Annotated[datetime, Meta(tz=True)]


class _Decision(Struct, frozen=True, kw_only=True, tag_field="decision", tag=str.lower):
    format: Literal[1] = 1
    card: str
    at: Time
    note: str = ""


class Accept(_Decision, frozen=True):
    """The card's nights from `first` to `last` are the baseline of the cells that they ran.

    It may take `peer_ratio` times as long as its peers. `named` is whether it was named.
    """

    first: Time
    last: Time
    peer_ratio: Annotated[float, Meta(ge=1)] = 1.0
    named: bool = False


class Retire(_Decision, frozen=True):
    """The card is not expected, until it runs again."""


Decision = Accept | Retire
_DECODER = msgspec.json.Decoder(Decision)


def record(history: Path, decisions: Sequence[Decision]) -> None:
    folder = history / FOLDER
    folder.mkdir(exist_ok=True)
    write(folder / f"{new_stem()}.jsonl", msgspec.json.Encoder().encode_lines(decisions))


def load(history: Path) -> dict[str, list[Decision]]:
    """Each card's, oldest first."""
    decisions: list[Decision] = []
    folder = history / FOLDER
    for path in folder.iterdir() if folder.is_dir() else ():
        if path.suffix == ".jsonl" and not path.name.startswith("."):
            try:
                decisions += _DECODER.decode_lines(path.read_text("utf-8-sig"))
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                newer = "; a newer figbench may read it" * (".format`" in str(error))
                raise BadInput(f"{path} is not a list of decisions: {error}{newer}") from None
    by_card = defaultdict(list)
    for decision in sorted(decisions, key=lambda decision: decision.at):
        by_card[decision.card].append(decision)
    return by_card
