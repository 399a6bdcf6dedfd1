import os
import subprocess
import sys
from contextlib import closing

import pytest

from nightly import Project, wrong
from whyred_store import loading
from whyred_store.history import History
from whyred_store.importing import import_plan
from whyred_store.ingest import plan
from whyred_store.log import writer


def test_worker_processes_and_full_segments_store_what_one_pass_does(tmp_path, monkeypatch):
    project = Project(tmp_path)
    project.nights(12, price=wrong())
    import_plan(plan([project.runs]), tmp_path / "serial")
    monkeypatch.setattr(loading, "PARALLEL_FROM_BYTES", 0)
    monkeypatch.setattr(writer, "SEGMENT_RESULTS", 20)
    planned = plan([project.runs])
    with closing(loading.Loading(planned.sources, parallel=True)) as workers:
        import_plan(planned, tmp_path / "parallel", loading=workers)

    def rows(store):
        query = """SELECT DISTINCT run_id, name, outcome FROM $results
                   JOIN $tests USING (test) JOIN $batches USING (batch) ORDER BY ALL"""
        return History(tmp_path / store).snapshot.query(query)

    assert len(rows("serial")) == 48
    assert rows("parallel") == rows("serial")
    assert len(list((tmp_path / "parallel/segments").iterdir())) == 3


IN_WORKERS = """
from whyred.cli import main
from whyred_store import loading

if __name__ == "__main__":
    loading.PARALLEL_FROM_BYTES = 0
    main()
"""


@pytest.mark.parametrize(
    ("command", "temporary"), [("import", "t"), ("import", "t" * 120), ("runs", "t")]
)
def test_workers_run_none_of_the_projects_files(tmp_path, command, temporary):
    project = Project(tmp_path)
    project.nights(3)
    for module in ("pickle", "random", "msgspec"):
        (project.repo.path / f"{module}.py").write_text("open('ran', 'w')\n")
    (tmp_path / "whyred_in_workers.py").write_text(IN_WORKERS)
    (tmp_path / temporary).mkdir()
    words = [tmp_path / "whyred_in_workers.py", command, project.runs, "--store", project.store]
    env = os.environ | {"TMPDIR": str(tmp_path / temporary)}
    done = subprocess.run([sys.executable, *words], cwd=project.repo.path, env=env)
    assert done.returncode == 0
    assert not (project.repo.path / "ran").exists()
