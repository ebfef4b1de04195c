"""Senka's command line: it checks systems, writes their boot images, and runs and manages them."""
