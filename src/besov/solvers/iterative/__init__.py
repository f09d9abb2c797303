"""Conjugate gradients, and the fast product that they run on."""
