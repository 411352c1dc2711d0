"""Quantities such as 500m and 2Gi: their exact amounts and their canonical spelling."""

import re
from fractions import Fraction
from functools import lru_cache
from typing import Literal

Style = Literal["decimal", "binary", "exponent"]

_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_DECIMAL_SUFFIX = {power: suffix for suffix, power in _DECIMAL.items()}
_BINARY = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]
_SYNTAX = re.compile(r"([+-]?)([0-9]{0,100})(?:\.([0-9]{0,100}))?([eEinumkKMGTP]*[-+]?[0-9]{0,100})")
_EXPONENT = re.compile(r"[eE][-+]?[0-9]{1,3}")
_NANO = 10**9


@lru_cache(4096)
def _parse(text: str) -> tuple[Fraction, Style, bool]:
    """The amount, the style, and whether upstream keeps this very spelling."""
    if not (match := text and _SYNTAX.fullmatch(text)):
        raise ValueError("quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'")
    sign, whole, decimals, suffix = match.groups("")
    digits = (whole.lstrip("0") or "0") + decimals
    number = Fraction(int(sign + digits), 10 ** len(decimals))
    if suffix and suffix in _BINARY:
        exact = max(min(number * 1024 ** _BINARY.index(suffix), Fraction(2**63 - 1)), Fraction(1 - 2**63))
        kept = not decimals and int(digits) % 8 != 0 and len(digits) <= 14 - 3 * _BINARY.index(suffix)
        return _round_away(exact), "binary", kept
    if suffix not in _DECIMAL and not _EXPONENT.fullmatch(suffix):
        raise ValueError("unable to parse quantity's suffix")
    power = _DECIMAL[suffix] if suffix in _DECIMAL else int(suffix[1:])
    scale = power - len(decimals)
    kept = len(digits) <= 18 and scale >= -9 and scale % 3 == 0 and digits[0] != "0" and not digits.endswith("000")
    return _round_away(number * Fraction(10) ** power), "decimal" if suffix in _DECIMAL else "exponent", kept


def _in_parts(exact: Fraction | int, per_unit: int) -> int:
    """How many such parts of a unit it comes to, rounded away from zero."""
    parts = -(-abs(exact.numerator) * per_unit // exact.denominator)
    return parts if exact.numerator > 0 else -parts


def _round_away(exact: Fraction) -> Fraction:
    return exact if _NANO % exact.denominator == 0 else Fraction(_in_parts(exact, _NANO), _NANO)


def amount(quantity: str) -> Fraction:
    """Raises ValueError, with upstream's words, for what is no quantity."""
    return _parse(quantity)[0]


def style(quantity: str) -> Style:
    return _parse(quantity)[1]


@lru_cache(4096)
def units(quantity: str) -> int:
    """Whole units, such as bytes, rounded up."""
    return _in_parts(amount(quantity), 1)


@lru_cache(4096)
def millis(quantity: str) -> int:
    """Thousandths, such as millicores, rounded up."""
    return _in_parts(amount(quantity), 1000)


@lru_cache(4096)
def canonical(quantity: str) -> str:
    exact, its_style, kept = _parse(quantity)
    return quantity if kept else spell(exact, its_style)


def spell(exact: Fraction | int, style: Style = "decimal") -> str:
    """The shortest spelling that has no decimal point."""
    if not exact:
        return "0"
    if style == "binary" and exact == int(exact) and abs(int(exact)) >= 1024:
        number, step = int(exact), 0
        while number % 1024 == 0 and step < len(_BINARY) - 1:
            number, step = number // 1024, step + 1
        return f"{number}{_BINARY[step]}"
    number, power = _in_parts(exact, _NANO), -9
    while number % 1000 == 0 and (style == "exponent" or power < 18):
        number, power = number // 1000, power + 3
    return f"{number}e{power}" if style == "exponent" and power else f"{number}{_DECIMAL_SUFFIX[power]}"


def total(*quantities: str) -> str:
    """The sum, in the style of the first quantity that is not zero."""
    leading: Style = next((style(quantity) for quantity in quantities if amount(quantity)), "decimal")
    return spell(sum(map(amount, quantities), Fraction()), leading)
