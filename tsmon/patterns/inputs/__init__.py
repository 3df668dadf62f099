"""Baskets, sequences, trees and graphs from files and DataFrames."""
