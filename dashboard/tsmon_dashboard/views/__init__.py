"""One module a page. Each has a `show()`, and is listed in `tsmon_dashboard.ui.links`."""
