import asyncio
import contextlib
import contextvars
import logging.handlers
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from multiprocessing.pool import ThreadPool


def start(target, *args, **options):
    thread = threading.Thread(target=target, args=args, **options)
    thread.start()
    return thread


def workers_that_outlive_a_join():
    jobs = queue.Queue(maxsize=2)
    done = []

    def take():
        return jobs.get()

    def work():
        while (job := take()) is not None:
            done.append(job * job)
            jobs.task_done()

    workers = [start(work) for _ in range(3)]
    for batch in (range(5), range(5, 10)):
        for job in batch:
            jobs.put(job)
        jobs.join()
        print(sorted(done))
    for _ in workers:
        jobs.put(None)
    for worker in workers:
        worker.join()


class Echo(threading.Thread):
    def __init__(self):
        super().__init__(daemon=True)
        self.__inbox = queue.SimpleQueue()
        self.outbox = queue.Queue()

    def tell(self, word):
        self.__inbox.put(word)

    def run(self):
        for word in iter(self.__inbox.get, None):
            self.outbox.put(word.upper())


def ping_pong():
    echo = Echo()
    echo.start()
    for word in "abc":
        echo.tell(word)
        print(echo.outbox.get())


def barrier_and_locks():
    barrier = threading.Barrier(3)
    lock = threading.RLock()
    own = threading.local()
    seen = []

    def work(number):
        own.number = number
        for phase in range(2):
            with lock, lock:
                seen.append(phase)
                time.sleep(0.001)
            barrier.wait()
        assert own.number == number
        assert threading.current_thread().name == f"w{number}"

    for thread in [start(lambda number=number: work(number), name=f"w{number}") for number in range(3)]:
        thread.join()
    print(seen, hasattr(own, "number"))


def spinning_and_timers():
    stop = []

    def spin():
        while not stop:
            pass

    spinner = start(spin)
    threading.Timer(0.01, stop.append, [1]).start()
    spinner.join()
    print(spinner.is_alive(), threading.Event().wait(0.01))


def pools():
    last = threading.Event()

    def job(number):
        if number == 3:
            last.set()
        last.wait()
        return 6 // number

    with ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(job, number) for number in range(4)]
        print(sorted(repr(type(one.exception() or one.result())) for one in as_completed(futures)))
        print(list(pool.map(pow, [2, 3], [3, 2])))
    with ThreadPool(2) as pool:
        print(pool.map(abs, [-1, -2]), pool.starmap(pow, [(2, 2)]), pool.apply_async(len, ["ab"]).get())


async def from_asyncio():
    name = contextvars.ContextVar("name")
    name.set("kept")
    print(
        await asyncio.gather(asyncio.to_thread(name.get), asyncio.to_thread(asyncio.run, asyncio.sleep(0, 2)))
    )


def semaphores_out_of_sight():
    slots = threading.Semaphore(2)

    @contextlib.contextmanager
    def slot():
        with slots:
            yield

    def job(number):
        with slot():
            time.sleep(0.01)
        return number

    with ThreadPoolExecutor(6) as pool:
        print(list(pool.map(job, range(6))))


def a_listener_that_has_been_idle():
    records = queue.Queue()
    kept = logging.handlers.BufferingHandler(9)
    listener = logging.handlers.QueueListener(records, kept)
    listener.start()
    for text in "ab":
        records.put(logging.makeLogRecord({"msg": text}))
        time.sleep(0.01)
    listener.stop()
    print([record.msg for record in kept.buffer])


def the_main_thread_spins():
    is_time = threading.Event()
    threading.Timer(0.01, is_time.set).start()
    while not is_time.is_set():
        pass


async def loops_in_threads():
    loop = asyncio.new_event_loop()
    start(loop.run_forever, daemon=True)
    for number in range(2):
        print(asyncio.run_coroutine_threadsafe(asyncio.sleep(0.01, number), loop).result(60))
    with ThreadPoolExecutor() as pool:
        print(pool.submit(asyncio.run, asyncio.sleep(0, "nested")).result())

    def ask_back(loop):
        return asyncio.run_coroutine_threadsafe(asyncio.sleep(0.01, "asked back"), loop).result()

    print(await asyncio.to_thread(ask_back, asyncio.get_running_loop()))


semaphores_out_of_sight()
a_listener_that_has_been_idle()
the_main_thread_spins()
asyncio.run(loops_in_threads())
workers_that_outlive_a_join()
ping_pong()
barrier_and_locks()
spinning_and_timers()
pools()
asyncio.run(from_asyncio())
start(lambda: (threading.main_thread().join(), print("after the main thread")))
