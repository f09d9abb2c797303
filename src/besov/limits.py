"""Refusals that come before an allocation that could not succeed."""

from besov.errors import InputError

LARGEST_ARRAY_BYTES = 8 * 2**30


def require_memory(numbers: float, what: str, remedy: str) -> None:
    """Refuse a job that must hold this many float64 numbers at once, if they pass the limit."""
    if 8 * numbers > LARGEST_ARRAY_BYTES:
        raise InputError(
            f"{what} needs {8 * numbers:,.0f} bytes ({8 * numbers / 2**30:,.1f} GiB), "
            f"and the limit is {LARGEST_ARRAY_BYTES // 2**30} GiB. {remedy}"
        )
