"""Search within a long series: matches, matrix profiles, motifs and discords."""
