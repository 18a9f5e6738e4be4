"""The notebooks that ship with the package."""
