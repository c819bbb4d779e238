import threading

from lcel.concurrency.outcomes import unwrap
from lcel.concurrency.pool import _Pool
from tests.support import PATIENCE, run_python


def test_eight_concurrent_callers_need_few_threads():
    """On Python 3.12 the standard pool fails this, as it loses count of its idle threads."""
    program = """if True:
        import asyncio, threading
        from lcel import RunnableLambda
        step = RunnableLambda(abs)
        async def caller():
            for n in range(300):
                if threading.active_count() < 100:
                    await step.ainvoke(n)
        async def main():
            await asyncio.gather(*(caller() for _ in range(8)))
        asyncio.run(main())
        print(threading.active_count())
    """
    assert int(run_python("-c", program)) < 50


def test_no_job_is_lost_while_threads_end_and_jobs_are_withdrawn(monkeypatch):
    monkeypatch.setattr("lcel.concurrency.pool.IDLE_SECONDS", 0)
    pool, workers = _Pool(), set()
    for _ in range(300):
        pool.withdraw(pool.submit(int))
        workers.add(unwrap(pool.submit(threading.current_thread).result(PATIENCE)))
    for worker in workers:
        worker.join(PATIENCE)
    assert not any(worker.is_alive() for worker in workers)
