"""Programs that build and test Senka, and are no part of it."""
