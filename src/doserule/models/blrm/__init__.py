"""The two-parameter BLRM, and the quadrature that is particular to it."""
