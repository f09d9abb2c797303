"""What can be said of a kernel or a field beyond its values."""

from besov.analysis.certificates import Supremum, worst_case_error, worst_function
from besov.analysis.holder import Exponent, holder_exponent
from besov.analysis.matrices import Covering, Stability, bernstein_ratio, covering_number, stability
from besov.analysis.norms import bands, native_norm, norm

__all__ = [
    "Covering",
    "Exponent",
    "Stability",
    "Supremum",
    "bands",
    "bernstein_ratio",
    "covering_number",
    "holder_exponent",
    "native_norm",
    "norm",
    "stability",
    "worst_case_error",
    "worst_function",
]
