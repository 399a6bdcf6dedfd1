import os
import shutil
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
import os
from whyred.cli import main
from whyred_store import loading

{}
if __name__ == "__main__":
    loading.PARALLEL_FROM_BYTES = 0
    main()
"""
KILLED = "loading.read = lambda *_: os.kill(os.getpid(), 9)"


def in_workers(project, *words, first=""):
    script = project.folder / "whyred_in_workers.py"
    script.write_text(IN_WORKERS.format(first))
    command = [sys.executable, script, *words, "--store", project.store]
    return subprocess.run(command, cwd=project.repo.path, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("command", "temporary"), [("import", "t"), ("import", "t" * 120), ("runs", "t")]
)
def test_workers_run_none_of_the_projects_files(tmp_path, monkeypatch, command, temporary):
    (tmp_path / temporary).mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / temporary))
    project = Project(tmp_path)
    project.nights(3)
    for module in ("pickle", "random", "msgspec"):
        (project.repo.path / f"{module}.py").write_text("open('ran', 'w')\n")
    assert in_workers(project, command, project.runs).returncode == 0
    assert not (project.repo.path / "ran").exists()


def test_workers_read_one_zip_side_by_side_and_skip_what_is_stored(tmp_path):
    project = Project(tmp_path)
    project.nights(5)
    in_workers(project, "import", project.runs)
    project.nights(55, price=wrong())
    done = in_workers(project, "import", shutil.make_archive(tmp_path / "all", "zip", project.runs))
    assert "warning" not in done.stderr
    assert "Imported 55 runs (220 results)" in done.stdout
    assert "5 had been imported before" in done.stdout
    assert [run.failed for run in History(project.store).runs] == [0] * 5 + [1] * 55


@pytest.mark.skipif(os.cpu_count() == 1, reason="one core starts no workers")
def test_a_killed_worker_ends_the_import_with_a_remedy(tmp_path):
    project = Project(tmp_path)
    project.nights(3)
    done = in_workers(project, "import", project.runs, first=KILLED)
    assert done.returncode == 2
    assert "A process reading reports was killed" in done.stderr
    assert "Traceback" not in done.stderr
    assert "Imported 3 runs" in in_workers(project, "import", project.runs).stdout
