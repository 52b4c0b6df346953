import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import IntegrityError, connection

from annotate.db import group_commit
from annotate.models import Study


@pytest.fixture
def together(transactional_db):
    """Saves that all arrive while another is being written. Gives their futures."""
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL groups commits itself")

    def save(name):
        return group_commit.run(
            lambda: (Study.objects.create(name=name).name, threading.get_ident())
        )

    def arrive(*names):
        with ThreadPoolExecutor(len(names)) as pool, group_commit._leader:
            futures = []
            for name in names:
                futures.append(pool.submit(save, name))
                while len(group_commit._waiting) < len(futures):
                    time.sleep(0.001)
        return futures

    return arrive


def test_saves_that_arrive_together_are_written_by_one_thread_and_get_their_own_results(together):
    names, threads = zip(*(future.result() for future in together("a", "b", "c")), strict=True)
    assert names == ("a", "b", "c")
    assert len(set(threads)) == 1
    assert Study.objects.count() == 3


def test_one_failure_in_a_group_fails_no_other_save(together):
    Study.objects.create(name="taken")
    first, second, third = together("a", "taken", "c")
    assert isinstance(second.exception(), IntegrityError)
    assert (first.result()[0], third.result()[0]) == ("a", "c")
    assert sorted(Study.objects.values_list("name", flat=True)) == ["a", "c", "taken"]
