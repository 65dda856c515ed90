"""Figures and HTML. matplotlib and Jinja are imported only when something is drawn."""
