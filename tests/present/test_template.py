from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st

from iree_explorer.present.markup import blocks as b
from iree_explorer.present.markup.html import to_html
from iree_explorer.support.result import Action, Note


def structure(text):
    """The tags and attribute names of blocks that hold `text` wherever they can."""
    blocks = [
        *(b.Title(text, text), b.Heading(text), b.Caption(text), b.Bullets([text])),
        *(b.Code(text, text), b.Headlines([(text, text)]), b.Bars(text, [(text, 1, text)])),
        *(b.Facts(text, "ported", [(text, text)]), Note("info", text, Action(text, text))),
        b.Grid([text, text], [[b.Swatched(text, text), b.Amount(text, 1)]], [text]),
    ]
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, [x for x, _ in attributes]))
    parser.feed(to_html(blocks))
    return found


@given(st.lists(st.sampled_from([*"<>\"'&= /", "<b>", "</div>", "onload"])).map("".join))
def test_text_never_becomes_markup(text):
    assert structure(text) == structure("plain")
