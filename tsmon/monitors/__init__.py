"""The kinds of monitor: series, payments, machines, aggregates, fleets and modes."""
