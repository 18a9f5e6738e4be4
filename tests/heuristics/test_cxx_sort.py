from hypothesis import given
from hypothesis import strategies as st

from iree_explorer.heuristics.cxx_sort import sort, stable_sort

lists = st.integers(0, 60).flatmap(lambda n: st.lists(st.integers(0, 9), min_size=n, max_size=n))


@given(lists)
def test_sort_agrees_with_python_on_a_consistent_order(keys):
    assert sort(list(keys), int.__lt__) == sorted(keys)


@given(lists)
def test_stable_sort_keeps_ties_in_order(keys):
    places = range(len(keys))
    assert stable_sort(places, lambda a, b: keys[a] < keys[b]) == sorted(
        places, key=keys.__getitem__
    )
