"""What results call on to print, plot and save themselves: see `Presenter` in support/result.py."""

from iree_explorer.support.result import Result
lazy from iree_explorer.present.describe.any_result import describe
lazy from iree_explorer.present.files.saving import save
lazy from iree_explorer.present.markup.html import stylesheet, to_html
lazy from iree_explorer.present.markup.markdown import to_markdown
lazy from iree_explorer.present.markup.text import to_text
lazy from iree_explorer.present.plots.any_figure import plot

__all__ = ["as_html", "as_markdown", "as_text", "plot", "save"]


def as_text(result: Result) -> str:
    return to_text(describe(result))


def as_html(result: Result) -> str:
    return f"<style>{stylesheet()}</style>{to_html(describe(result))}"


def as_markdown(result: Result) -> str:
    return to_markdown(describe(result))
