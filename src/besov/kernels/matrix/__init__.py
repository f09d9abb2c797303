"""Kernels of fields with several outputs."""
