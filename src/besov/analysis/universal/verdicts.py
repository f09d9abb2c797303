"""The answers of `universality`, and how they imply each other."""

from typing import NamedTuple, Self


class Verdict(str):
    """The word "yes", "no" or "unknown", with its `reason`. Only "yes" is true."""

    reason: str

    def __new__(cls, answer: str, reason: str = "") -> Self:
        verdict = super().__new__(cls, answer)
        verdict.reason = reason
        return verdict

    def __bool__(self) -> bool:
        return self == "yes"


def yes(reason: str) -> Verdict:
    return Verdict("yes", reason)


def no(reason: str) -> Verdict:
    return Verdict("no", reason)


def unknown(reason: str) -> Verdict:
    return Verdict("unknown", reason)


NAMES = ("universal", "compact-universal", "strictly positive definite")


class Universality(NamedTuple):
    """Three properties of a kernel, of which each implies the next."""

    universal: Verdict
    """Its fields come uniformly close to every continuous field that vanishes at infinity."""
    compact_universal: Verdict
    """They come uniformly close to every continuous field, on each compact set."""
    strictly_positive_definite: Verdict
    """They can take any values at finitely many distinct sites."""

    def __repr__(self) -> str:
        return "\n".join(f"{name:<28}{one:<9}{one.reason}" for name, one in zip(NAMES, self, strict=True))

    @classmethod
    def all(cls, verdict: Verdict) -> "Universality":
        return cls(verdict, verdict, verdict)

    def otherwise(self, other: "Universality") -> "Universality":
        """Return these verdicts, with the unknown ones decided by the other's where it can."""
        pairs = zip(self, other, strict=True)
        return Universality(*(new if old == "unknown" != new else old for old, new in pairs))

    def implied(self, is_compact: bool, is_finite: bool) -> "Universality":
        """Return them with all that follows from them."""
        verdicts = list(self)
        links = [(0, 1, ""), (1, 2, "")]
        links += [(2, 1, " on a finite domain")] * is_finite + [(1, 0, " on a compact domain")] * is_compact
        for stronger, weaker, where in links * 2:
            if verdicts[stronger] and verdicts[weaker] == "unknown":
                verdicts[weaker] = yes(f"It is {NAMES[stronger]}{where}.")
            if verdicts[weaker] == "no" and verdicts[stronger] == "unknown":
                verdicts[stronger] = no(f"It is not {NAMES[weaker]}{where}.")
        return Universality(*verdicts)
