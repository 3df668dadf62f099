"""Association rules, and the classifier made of them."""
