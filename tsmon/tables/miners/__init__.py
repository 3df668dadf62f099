"""The catalogue's lines for the miners of `tsmon.patterns`, which are functions."""
