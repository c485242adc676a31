"""Taking out of a report what points to a machine or a person. No figure or identity changes."""

import hashlib
import re
from functools import lru_cache
from pathlib import PureWindowsPath
from typing import Any

import msgspec

from figbench.report import command
from figbench.report.format import Report

_FREE_TEXT = {
    "description",
    "earlier_failures",
    "environment",
    "missing",
    "note",
    "reason",
    "system",
}

_START = r"(?:~[\w.-]*|\.\.?|\b[A-Za-z]:|\b[a-z][a-z0-9+]{1,15}:/)?[/\\]"
_PIECE = r"""[^\s'"`]"""
_PATH = re.compile(
    # In quotes a path runs to the closing one. Elsewhere it goes on over spaces to further slashes.
    rf"""(?<=(['"`])){_START}[^'"`\n]*(?=\1)"""
    rf"|(?:(?<![\w<>/\\])|(?<=-[IL])){_START}{_PIECE}+(?:(?: [\w.]+){{1,3}}[/\\]{_PIECE}*)*"
    # Relative, told from words such as GB/s by the file's suffix.
    r"|(?<![\w./\\-])[\w.-]+[/\\][\w./\\-]*\.[A-Za-z]\w*"
)
_UUID = re.compile(r"(?:(?:GPU|MIG)-)?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_SERIAL = re.compile(
    r"\b(serial(?:[ _]?(?:number|no\.?))?|s/n)[ :=#]+[a-z-]*\d[\w-]*", re.IGNORECASE
)
_HASHED = re.compile(r"(GPU|MIG)-[0-9a-f]{16}-hashed")


def hashed(uuid: str) -> str:
    """The same for a card in every report, and for its hash."""
    if _HASHED.fullmatch(uuid):
        return uuid
    kind = "MIG" if uuid.startswith("MIG") else "GPU"
    return f"{kind}-{hashlib.sha256(uuid.encode()).hexdigest()[:16]}-hashed"


@lru_cache(maxsize=1024)
def scrubbed(text: str, host: str) -> str:
    """Without paths, addresses, UUIDs, serial numbers or the host's name."""
    text = _PATH.sub("<path>", text)
    text = _UUID.sub(lambda uuid: hashed(uuid[0]), text)
    text = _SERIAL.sub(r"\1 <serial>", text)
    if short := re.escape(host.partition(".")[0]):
        text = re.sub(
            rf"(?<![a-z0-9<]){short}(?:\.[\w-]+)*(?![a-z0-9>])", "<host>", text, flags=re.I
        )
    return text


def anonymized(report: Report) -> Report:
    document = _without_private_text(msgspec.to_builtins(report), report.host.name, free=False)
    document["host"]["name"] = ""
    document["device"]["uuid"] = report.device.uuid and hashed(report.device.uuid)
    document["command"] = command.join(
        {
            option: [
                PureWindowsPath(value).name if set(value) & {*"/\\"} else value for value in given
            ]
            for option, given in command.split(report.command).items()
        }
    )
    return msgspec.convert(document, Report)


def _without_private_text(value: Any, host: str, free: bool) -> Any:
    if isinstance(value, dict):
        return {
            name: _without_private_text(each, host, free or name in _FREE_TEXT)
            for name, each in value.items()
        }
    if isinstance(value, list | tuple):
        return [_without_private_text(each, host, free) for each in value]
    return scrubbed(value, host) if free and isinstance(value, str) else value
