"""The host's side of hypapps: choosing them, and reading what the tracer and the debugger send."""
