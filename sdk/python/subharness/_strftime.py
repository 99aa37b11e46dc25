"""`time.strftime` as on Linux. WASI's C library gives up on a format that has GNU's additions."""

import re
import time
from typing import Any

_real_strftime = time.strftime
_FIELD = re.compile(r"%([-_0^#]*)(\d{0,3})[EO]?(.?)", re.DOTALL)
_ONLY_PORTABLE = re.compile(r"(?:[^%]|%[aAbBcCdDeFgGhHIjmMnprRStTuUVwWxXyY%])*")
_WORDS = set("aAbBcDFhnprRtTxX%")
# The field that gives each number, its usual width, and what it is filled with.
_NUMBERS = {
    **{letter: (letter, 2, "0") for letter in "CdgHImMSUVWy"},
    **{letter: (letter, 1, "0") for letter in "GuwY"},
    "j": ("j", 3, "0"), "e": ("d", 2, " "), "k": ("H", 2, " "), "l": ("I", 2, " "),
}
_FILLINGS = {"-": " ", "_": " ", "0": "0"}


def _word(letter: str, fields: Any) -> str | None:
    if letter in _WORDS:
        return _real_strftime(f"%{letter}", fields)
    if letter == "P":
        return _real_strftime("%p", fields).lower()
    if letter == "s":
        return str(int(time.mktime(fields)))
    is_summer = fields[8]
    if letter == "Z":
        return getattr(fields, "tm_zone", None) or ("" if is_summer < 0 else time.tzname[bool(is_summer)])
    if letter == "z":
        offset = getattr(fields, "tm_gmtoff", None) or 0
        hours, minutes = divmod(abs(offset) // 60, 60)
        return "" if is_summer < 0 else f"{'-' if offset < 0 else '+'}{hours:02}{minutes:02}"
    return None


def _expand(field: re.Match[str], fields: Any) -> str:
    flags, width, letter = field.groups()
    padding = "".join(flag for flag in flags if flag in _FILLINGS)[-1:]
    if letter in _NUMBERS:
        source, usual_width, filling = _NUMBERS[letter]
        number = str(int(_real_strftime(f"%{source}", fields)))
        least = 0 if padding == "-" else usual_width
        return number.rjust(max(int(width or 0), least), _FILLINGS.get(padding, filling))
    word = _word(letter, fields)
    if word is None:
        return field[0]
    if "#" in flags and letter in "pZ":
        word = word.lower()
    elif ("^" in flags and letter != "P") or ("#" in flags and letter in "aAbBh"):
        word = word.upper()
    return word.rjust(int(width or 0), _FILLINGS.get(padding, " "))


def _strftime(format: str, /, *given: Any) -> str:
    (fields,) = given or (time.localtime(),)
    if _ONLY_PORTABLE.fullmatch(format):
        return _real_strftime(format, fields)
    return _FIELD.sub(lambda field: _expand(field, fields), format)


def install() -> None:
    # Like the built-in that it replaces, this is not bound when a class keeps it.
    vars(time)["strftime"] = staticmethod(_strftime)
