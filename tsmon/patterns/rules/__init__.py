"""Association rules, and their tests against chance."""
