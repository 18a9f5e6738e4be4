"""The orders that libstdc++'s sorts give, even when the comparisons are inconsistent.

Python's sort compares other pairs, so it agrees only where the order is consistent.
"""

from collections.abc import Callable, Sequence

type Before[T] = Callable[[T, T], bool]

_RUN = 7
_INSERTION_SORTED = 16


def sort[T](items: list[T], before: Before[T]) -> list[T]:
    """Quicksort down to short runs, then one insertion sort over everything."""
    return _insertion_sort(_roughly_sorted(items, before), before)


def stable_sort[T](items: Sequence[T], before: Before[T]) -> list[T]:
    """Two halves are sorted and merged; from the back if the first half is the longer."""
    middle = (len(items) + 1) // 2
    left, right = _merge_sort(items[:middle], before), _merge_sort(items[middle:], before)
    if len(left) == len(right):
        return _merge(left, right, before)
    return _merge(right[::-1], left[::-1], lambda a, b: before(b, a))[::-1]


def _merge_sort[T](items: Sequence[T], before: Before[T]) -> list[T]:
    if len(items) <= _RUN:
        return _insertion_sort(items, before)
    middle = _RUN
    while 2 * middle < len(items):
        middle *= 2
    return _merge(_merge_sort(items[:middle], before), _merge_sort(items[middle:], before), before)


def _insertion_sort[T](items: Sequence[T], before: Before[T]) -> list[T]:
    """An item that beats the first goes straight to the front."""
    done = list(items[:1])
    for item in items[1:]:
        place = 0 if before(item, done[0]) else len(done)
        while place > 1 and before(item, done[place - 1]):
            place -= 1
        done.insert(place, item)
    return done


def _merge[T](left: list[T], right: list[T], before: Before[T]) -> list[T]:
    merged = []
    while left and right:
        merged.append((right if before(right[0], left[0]) else left).pop(0))
    return merged + left + right


def _roughly_sorted[T](items: list[T], before: Before[T]) -> list[T]:
    if len(items) <= _INSERTION_SORTED:
        return items
    a, b, c = 1, len(items) // 2, len(items) - 1
    low, high = (a, b) if before(items[a], items[b]) else (b, a)
    median = high if before(items[high], items[c]) else c if before(items[low], items[c]) else low
    items[0], items[median] = items[median], items[0]
    left, right = 1, len(items) - 1
    while True:
        while before(items[left], items[0]):
            left += 1
        while before(items[0], items[right]):
            right -= 1
        if left >= right:
            return _roughly_sorted(items[:left], before) + _roughly_sorted(items[left:], before)
        items[left], items[right] = items[right], items[left]
        left, right = left + 1, right - 1
