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
    rf"|(?:(?<![\w/\\])|(?<=-[IL]|\dm)|(?=/(?:home|Users|root)/)){_START}{_PIECE}+"
    rf"(?:(?: [\w.]+){{1,3}}[/\\]{_PIECE}*)*"
    # Relative, told from words such as GB/s by the file's suffix.
    r"|(?<![\w./\\-])[\w.-]+[/\\][\w./\\-]*\.[A-Za-z]\w*"
)
_UUID = re.compile(r"(?:(?:GPU|MIG)-)?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_SERIAL = re.compile(
    r"\b(serial(?:[ _]?(?:number|no\.?))?|s/n)[ :=#'\"]+[a-z-]*\d[\w-]*", re.IGNORECASE
)
_ADDRESS = re.compile(r"(?<![\w.-])(?:[\w.-]+@[\w.-]+|\d{1,3}(?:\.\d{1,3}){3}(?![\w.]))")
_HASHED = re.compile(r"(GPU|MIG)-[0-9a-f]{16}-hashed")


def hashed(uuid: str) -> str:
    """The same for a card in every report, and for its hash."""
    if _HASHED.fullmatch(uuid):
        return uuid
    kind = "MIG" if uuid.startswith("MIG") else "GPU"
    return f"{kind}-{_hash(uuid)[:16]}-hashed"


@lru_cache(maxsize=1024)
def scrubbed(text: str, host: str, is_setting: bool = False) -> str:
    """Without paths, addresses, UUIDs, serial numbers or the host's name.

    Results under different settings must stay apart, so there a path leaves a few digits of a hash.
    """
    text = _PATH.sub(lambda path: f"<path{f' {_hash(path[0])[:4]}' * is_setting}>", text)
    text = _ADDRESS.sub("<address>", text)
    text = _UUID.sub(lambda uuid: hashed(uuid[0]), text)
    text = _SERIAL.sub(r"\1 <serial>", text)
    if (name := host.partition(".")[0]) and name.lower() in text.lower():
        short = re.escape(name)
        text = re.sub(
            rf"(?<![a-z0-9<]){short}(?:\.[\w-]+)*(?![a-z0-9>])", "<host>", text, flags=re.I
        )
    return text


def anonymized(report: Report) -> Report:
    document = _without_private_text(msgspec.to_builtins(report), report.host.name, field=None)
    document["host"]["name"], document["slurm_job"] = "", None
    document["device"]["uuid"] = report.device.uuid and hashed(report.device.uuid)
    document["command"] = command.join(
        {
            option: [
                PureWindowsPath(value).name if set(value) & {*"/\\"} else value for value in given
            ]
            for option, given in command.split(report.command).items()
        },
        command.verb_of(report.command),
    )
    return msgspec.convert(document, Report)


def _without_private_text(value: Any, host: str, field: str | None) -> Any:
    """`field` is the field of free text that the value is in, if any."""
    if isinstance(value, dict):
        return {
            name: _without_private_text(each, host, name if name in _FREE_TEXT else field)
            for name, each in value.items()
        }
    if isinstance(value, list | tuple):
        return [_without_private_text(each, host, field) for each in value]
    if field and isinstance(value, str):
        return scrubbed(value, host, is_setting=field == "environment")
    return value


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
