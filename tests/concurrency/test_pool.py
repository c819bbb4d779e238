from tests.support import run_python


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
