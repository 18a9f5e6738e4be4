"""The explorer's page, for JupyterLab."""

from iree_explorer.support import in_bulk

with in_bulk():
    from iree_explorer.widgets.explorer import Explorer

__all__ = ["Explorer"]
