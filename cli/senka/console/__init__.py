"""The host's end of Senka's serial line: consoles, the log, and management."""
