"""What every layer needs: reading and writing files, progress, and numbers in words."""

lazy from iree_explorer.support.bulk import in_bulk
lazy from iree_explorer.support.files import MAX_BYTES, as_text, check_size
lazy from iree_explorer.support.result import Action, Note, Result
lazy from iree_explorer.support.words import counted, duration, significant

__all__ = [
    "MAX_BYTES",
    "Action",
    "Note",
    "Result",
    "as_text",
    "check_size",
    "counted",
    "duration",
    "in_bulk",
    "significant",
]
