"""The explorer's page, for JupyterLab."""

from iree_explorer.widgets.explorer import Explorer

__all__ = ["Explorer"]
