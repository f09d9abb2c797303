"""What can be said of a kernel or a field beyond its values."""

from besov.analysis.holder import Exponent, holder_exponent

__all__ = ["Exponent", "holder_exponent"]
