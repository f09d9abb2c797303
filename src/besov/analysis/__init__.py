"""What can be said of a kernel or a field beyond its values."""

from besov.analysis.certificates import Supremum, worst_case_error, worst_function
from besov.analysis.holder import Exponent, holder_exponent
from besov.analysis.matrices import Covering, Stability, bernstein_ratio, covering_number, stability
from besov.analysis.mercer import Mercer, mercer
from besov.analysis.norms import bands, native_norm, norm
from besov.analysis.universal import Universality, universality

__all__ = [
    "Covering",
    "Exponent",
    "Mercer",
    "Stability",
    "Supremum",
    "Universality",
    "bands",
    "bernstein_ratio",
    "covering_number",
    "holder_exponent",
    "mercer",
    "native_norm",
    "norm",
    "stability",
    "universality",
    "worst_case_error",
    "worst_function",
]
