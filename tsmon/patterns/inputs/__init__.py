"""Baskets, and how they, sequences, trees and graphs are read from files and DataFrames."""
