"""Assembles and links a core, and removes the privileged encodings from its code (docs/code-generator.md)."""
