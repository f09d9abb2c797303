"""The units that people write beside a column's name."""

import re
import unicodedata

_NAME_AND_UNIT = re.compile(r"(.*\S)\s*[(\[]([^()\[\]]+)[)\]]")
_PREFIXED = r"[numcdhkMG]?(m|g|s|l|L|Pa|bar|W|J|T|S|V|A|N|Hz|Bq|Sv|Gal|mol|met(er|re)s?)"
_PLAIN = r"K|deg[CF]|degrees?|ft|in|mi|mph|knots?|h|hours?|min|days?|yr|years?|ha|t|%|percent|pp[mbt]"
_FACTOR = rf"({_PREFIXED}|{_PLAIN})(\^?-?\d)?"
_UNIT = re.compile(rf"(1/)?{_FACTOR}([ ./*]{_FACTOR})*")


def split_unit(name: str) -> tuple[str, str]:
    """Return a name without what follows it in brackets, and that."""
    found = _NAME_AND_UNIT.fullmatch(name)
    return (found[1], found[2].strip()) if found else (name, "")


def known_unit(text: str) -> str:
    """Return a unit as UDUNITS writes it, or nothing if the text may be a remark, such as "max"."""
    text = (
        unicodedata.normalize("NFKC", text.replace("º", "°"))
        .strip("()[] ")
        .replace("μ", "u")
        .replace("−", "-")
    )
    text = re.sub(r"^(?:°|deg(?:rees?)?)?[ _]?([CF])$", r"deg\1", text)
    return text if _UNIT.fullmatch(text) else ""
