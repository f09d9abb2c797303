"""The band-limited part of a covariance, through a domain's nonuniform transform."""

from besov.covariances.fast.base import Modes, Sampler, Transform
from besov.covariances.fast.choice import has_transform, local_transform, whole_transform

__all__ = ["Modes", "Sampler", "Transform", "has_transform", "local_transform", "whole_transform"]
