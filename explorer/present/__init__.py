"""Results as text, HTML, plots and files."""
