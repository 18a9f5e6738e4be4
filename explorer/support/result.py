"""A result says what it holds as blocks, once; text and HTML are both made from them."""

from collections.abc import Iterable

from iree_explorer.present.markup.blocks import Block


class Displayable:
    def blocks(self) -> Iterable[Block]:
        raise NotImplementedError

    def __repr__(self) -> str:
        from iree_explorer.present.markup.text import to_text

        return to_text(self.blocks())

    def _repr_html_(self) -> str:
        from iree_explorer.present.markup.html import stylesheet, to_html

        return f"<style>{stylesheet()}</style>{to_html(self.blocks())}"
