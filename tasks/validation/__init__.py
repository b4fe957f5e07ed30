"""The contract and the audit."""
