import pytest

from vggloc.system.threads import map_ahead


@pytest.mark.parametrize("threads", [1, 2, 16])
@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_an_error_in_the_items_comes_after_every_result_before_it(threads, error):
    def items():
        yield from range(9)
        raise error

    results = []
    with pytest.raises(error):
        results.extend(map_ahead(lambda number: 2 * number, items(), threads))
    assert results == [0, 2, 4, 6, 8, 10, 12, 14, 16]


def test_an_error_in_the_function_comes_in_its_place():
    results = []
    with pytest.raises(ZeroDivisionError):
        results.extend(map_ahead(lambda number: 6 // number, [1, 2, 0, 3]))
    assert results == [6, 3]
