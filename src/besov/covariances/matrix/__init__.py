"""Covariances of fields with several outputs."""
