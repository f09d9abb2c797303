"""The band-limited part of a covariance, through a domain's nonuniform transform."""

from besov.covariances.fast.base import Modes, Sampler, Transform, profile_of
from besov.covariances.fast.choice import has_transform, local_transform, whole_transform, with_profile

__all__ = [
    "Modes",
    "Sampler",
    "Transform",
    "has_transform",
    "local_transform",
    "profile_of",
    "whole_transform",
    "with_profile",
]
