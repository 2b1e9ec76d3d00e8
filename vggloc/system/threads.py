"""Thread pools that decode images while the network runs."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from vggloc.core.errors import InputError
from vggloc.system.machine import cores

MAX_THREADS = 8


def pool_size(threads: int | None = None) -> int:
    """More than the threads that compute, so that images are decoded meanwhile and can share FC6."""
    return min(threads or cores(), MAX_THREADS) + 4


def map_ahead[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """Like `map`, in threads and only a few items ahead, so that memory use is constant."""
    workers = pool_size(threads)
    waiting: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for future in _submitted(pool, function, items):
            waiting.append(future)
            if len(waiting) > workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _submitted[Item, Result](
    pool: ThreadPoolExecutor, function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Future[Result]]:
    """If `items` fails or is interrupted, the error waits its turn, so that no earlier result is lost."""
    try:
        for item in items:
            yield pool.submit(function, item)
    except (Exception, KeyboardInterrupt) as error:
        failed: Future[Result] = Future()
        failed.set_exception(error)
        yield failed


def map_or_error[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result | InputError]:
    """Like `map_ahead`, but yields the InputError of a bad item in place of its result."""

    def attempt(item: Item) -> Result | InputError:
        try:
            return function(item)
        except InputError as error:
            return error

    return map_ahead(attempt, items, threads)
