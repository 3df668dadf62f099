"""The Tables page's forms."""
