"""Representations: Fourier, wavelet, segment means and SAX."""
