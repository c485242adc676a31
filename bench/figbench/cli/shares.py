"""Percentages as users type them."""

import re
from decimal import Decimal

from figbench.errors import BadInput


def share(option: str, text: str) -> float:
    # Without the sign, 0.5 could be half a percent or half.
    if (value := _number(text, "%")) is None or not 0 < value < 1:
        raise BadInput(f"{option} {text}: expected a percentage above 0 and below 100, such as 1%")
    return value


def accuracy(option: str, text: str | None) -> float | None:
    if text is None:
        return None
    if (value := _number(text, "%?")) is None or value > 1:
        raise BadInput(
            f"{option} {text}: expected a percentage such as 99%, or a share such as 0.99"
        )
    return value


def _number(text: str, sign_pattern: str) -> float | None:
    match = re.fullmatch(rf"([0-9]*\.?[0-9]+) ?({sign_pattern})", text.strip())
    return float(Decimal(match[1]) / (100 if match[2] else 1)) if match else None
