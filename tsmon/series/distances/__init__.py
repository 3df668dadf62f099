"""Distances between series, and exact nearest neighbours."""
