"""Measures Senka beside Xen, KVM and the bare emulator. docs/performance.md has the method."""
