"""Steps that prepare a table: each changes its columns, or its rows."""
