"""Neighbours, linear models, ensembles and wrappers around other methods."""
