"""`make mutate`: break the rules in small ways, and count how many breaks tests/rules notices.

cosmic-ray edits files in place, so it is given a copy. It exits 1 if too few mutants die.
"""

import ast
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from cosmic_ray.work_db import use_db
from cosmic_ray.work_item import MutationSpec, TestOutcome, WorkerOutcome, WorkResult

ROOT = Path(__file__).resolve().parent.parent
MUTATED = [
    "triage/whyred_triage/rules",
    "triage/whyred_triage/evidence/episodes.py",
    "triage/whyred_triage/evidence/first_failures.py",
    "triage/whyred_triage/evidence/flips.py",
    "triage/whyred_triage/evidence/model.py",
    "triage/whyred_triage/evidence/record.py",
]
TESTS = [sys.executable, "-m", "pytest", "-xq", "--assert=plain", "--noconftest", "tests/rules"]
BAR = 0.9


def is_never_run(mutation: MutationSpec) -> bool:
    """An annotation such as `Run | None` is not evaluated, so no test could tell."""
    tree = ast.parse((ROOT / mutation.module_path).read_text())
    hints = (getattr(n, field, None) for n in ast.walk(tree) for field in ("annotation", "returns"))
    return any(
        (hint.lineno, hint.col_offset)
        <= mutation.start_pos
        < (hint.end_lineno, hint.end_col_offset)
        for hint in hints
        if hint
    )


def run_mutants(copy: Path) -> None:
    for folder in ("store", "triage", "tests"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", copy)
    (copy / "mutate.toml").write_text(
        f"[cosmic-ray]\nmodule-path = {json.dumps(MUTATED)}\ntimeout = 60.0\n"
        f'test-command = {json.dumps(shlex.join(TESTS))}\ndistributor.name = "local"\n'
    )
    env = os.environ | {
        "PYTHONPATH": os.pathsep.join(str(copy / folder) for folder in ("store", "triage")),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        # Bytecode is checked by size and time, which two mutants can share.
        "PYTHONDONTWRITEBYTECODE": "1",
    }

    def call(*words: str) -> None:
        subprocess.run(words, cwd=copy, env=env, check=True, stdout=subprocess.DEVNULL)

    cosmic_ray = str(Path(sys.executable).with_name("cosmic-ray"))
    call(sys.executable, "-m", "compileall", "--invalidation-mode=checked-hash", "store", "triage")
    call(*TESTS)
    call(cosmic_ray, "init", "mutate.toml", "mutants.sqlite")
    with use_db(copy / "mutants.sqlite") as session:
        for item in session.work_items:
            if is_never_run(item.mutations[0]):
                session.set_result(item.job_id, WorkResult(WorkerOutcome.SKIPPED))
    call(cosmic_ray, "exec", "mutate.toml", "mutants.sqlite")


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="whyred-mutate-") as folder:
        run_mutants(Path(folder))
        with use_db(Path(folder, "mutants.sqlite")) as session:
            tried = [pair for pair in session.completed_work_items if pair[1].test_outcome]
    alive = sorted(
        (str(item.mutations[0].module_path), item.mutations[0].start_pos[0], result.diff)
        for item, result in tried
        if result.test_outcome != TestOutcome.KILLED
    )
    for path, line, diff in alive:
        changed = [text[1:].strip() for text in diff.splitlines() if text[:2] in ("+ ", "+_")]
        print(f"{path}:{line}: {' '.join(changed)}")
    killed = len(tried) - len(alive)
    print(f"{killed} of {len(tried)} mutants died ({killed / len(tried):.1%}).")
    sys.exit(killed < BAR * len(tried))


if __name__ == "__main__":
    main()
