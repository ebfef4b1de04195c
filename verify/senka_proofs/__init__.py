"""Runs the CBMC proofs in verify/proofs/, and the mutants that test them. docs/verification.md is the manual."""


class ProofError(Exception):
    """A fault of the proofs' set-up, as opposed to a property that does not hold."""
