"""Turns a domain into its launch image: all that its guest starts from."""
