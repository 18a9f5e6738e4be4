"""Text that names problems, read into ops."""
