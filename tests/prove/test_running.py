"""What is run, where, and how it ends."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from nightly import wrong
from proving import PYTEST, fee
from repos import Repo

CHECK = "from app.price import price\nraise SystemExit(price() != 1)\n"
HANGS = "open(os.environ['STARTS'] + '.pid', 'w').write(str(os.getpid())) and time.sleep(600)"


def broken(shop, body="2", files=None):
    shop.start(files=files)
    shop.tune()
    culprit = shop.tune(body=body)
    shop.tune()
    shop.go_red()
    return culprit


def test_pytest_is_run_unaided(shop):
    culprit = broken(shop)
    path = os.pathsep.join([str(os.path.dirname(sys.executable)), os.environ["PATH"]])  # noqa: PTH120
    assert shop.prove(command=(), PATH=path)["commit"] == culprit


@pytest.mark.skipif(not shutil.which("go"), reason="needs Go")
def test_go_is_run_unaided_in_its_modules_folder(shop):
    code = "package cart\n\nfunc Total() int { return %d }\n"
    test = """package cart
        import "testing"
        func TestTotal(t *testing.T) { if Total() != 1 { t.Fatal("wrong total") } }"""
    files = {"go/go.mod": "module shop\n", "go/cart.go": code % 1, "go/cart_test.go": test}
    shop.commit("Start", files)
    culprit = shop.commit("Double", {"go/cart.go": code % 2})
    shop.touch_docs()
    report = shop.runs / shop.night() / "report.xml"
    ran = subprocess.run(
        ["go", "test", "-json", "./..."], cwd=shop.repo.path / "go", capture_output=True
    )
    report.rename(report.with_suffix(".json")).write_bytes(ran.stdout)
    assert shop.prove(command=())["commit"] == culprit


def test_any_command_is_judged_by_its_exit_code(shop):
    culprit = broken(shop, files={"check.py": CHECK})
    assert shop.prove(command=(sys.executable, "check.py"))["commit"] == culprit


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ((*PYTEST, "-k", "nothing"), "found no test"),
        (("echo", "0 examples, 0 failures"), "ran no test"),
        (("sh", "-c", "exit 125"), "exit code 125"),
    ],
)
def test_a_test_that_did_not_run_has_not_passed(shop, command, why):
    broken(shop)
    proof = shop.prove(command=command)
    assert (proof["conclusion"], why in proof["why"]) == ("inconclusive", True), proof["why"]
    assert [(each["passed"], each["unusable"]) for each in proof["trials"]] == [(0, 1)]


def test_a_set_up_builds_each_commit_and_the_settings_are_shown(shop):
    settings = f"""
        [prove]
        setup = "cp app/fee0.py built.py"
        command = "{sys.executable} -c 'import built; exit(built.fee() != 1)'"
        """
    culprit = broken(shop, files={"whyred.toml": settings})
    done = shop.call("--format=json", command=())
    assert json.loads(done.stdout)["proofs"][0]["commit"] == culprit
    assert done.stderr.index("settings give the set-up: cp") < done.stderr.index("   1  ")
    assert "settings give the command" in done.stderr


def test_a_command_that_runs_another_copy_of_the_code_concludes_nothing(shop):
    broken(shop)
    copy = shutil.copytree(shop.repo.path, shop.folder / "copy")
    runs_the_copy = f"cd {copy} && PYTHONPATH= {sys.executable} -m pytest"
    proof = shop.prove(command=("sh", "-c", runs_the_copy))
    assert (proof["conclusion"], "own code" in proof["why"]) == ("inconclusive", True)
    assert shop.judge().lane == "needs-you"


def start_and_wait_for_the_hang(shop, *flags):
    words = [sys.executable, "-m", "whyred", "prove", shop.runs, "--format=json", *flags]
    process = subprocess.Popen(
        [*words, "--", *PYTEST],
        cwd=shop.repo.path,
        env=os.environ | shop.variables(HANG="1"),
        stdout=subprocess.PIPE,
    )
    marker = shop.folder / "starts.pid"
    while not (marker.exists() and marker.read_text()):
        assert process.poll() is None
        time.sleep(0.05)
    return process, int(marker.read_text())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_prove_leaves_nothing_behind_and_goes_on_from_there(shop, number):
    shop.start(f"('HANG' in os.environ and {HANGS}) or 1")
    shop.tune()
    culprit = shop.tune(body="2")
    shop.go_red()
    process, hanging = start_and_wait_for_the_hang(shop)
    process.send_signal(number)
    [proof] = json.loads(process.communicate()[0])["proofs"]
    assert (process.returncode, proof["conclusion"]) == (128 + number, "inconclusive")
    assert not psutil.pid_exists(hanging)
    assert not list((shop.folder / "tmp").iterdir())
    assert "whyred prove" in shop.judge().next_steps[0].command

    kept, before = sum(each["failed"] for each in proof["trials"]), shop.starts
    proof = shop.prove()
    made = sum(each["passed"] + each["failed"] for each in proof["trials"])
    assert (proof["commit"], kept > 0, made) == (culprit, True, kept + shop.starts - before)
    before = shop.starts
    shop.prove("--test", "test_price")
    assert shop.starts == before
    shop.prove("--test", "test_price", "--afresh")
    assert shop.starts > before


def test_the_budget_ends_a_hang(shop):
    broken(shop, HANGS)
    process, hanging = start_and_wait_for_the_hang(shop, "--budget", "8s")
    [proof] = json.loads(process.communicate()[0])["proofs"]
    assert (process.returncode, proof["conclusion"]) == (0, "inconclusive")
    assert len(proof["candidates"]) == 3
    assert not psutil.pid_exists(hanging)


@pytest.mark.parametrize(
    ("flags", "command", "said"),
    [
        (("--test", "nothing"), PYTEST, "has 'nothing' in its id"),
        (("--good", "nowhere"), PYTEST, "lacks nowhere"),
        (("--setup", "echo no compiler; exit 3"), PYTEST, "| no compiler"),
        (("--budget", "0s"), PYTEST, "longer than zero"),
        ((), ("no-such-runner",), "Check that it is on the PATH"),
    ],
)
def test_bad_input_is_refused_before_any_trial(shop, flags, command, said):
    broken(shop)
    done = shop.call(*flags, command=command)
    assert (done.returncode, said in done.stderr, shop.starts) == (2, True, 0), done.stderr
    assert not list((shop.folder / "tmp").iterdir())


def test_a_shallow_clone_is_told_to_fetch(shop):
    broken(shop)
    shop.repo.git("clone", "-q", "--depth=1", f"file://{shop.repo.path}", "../shallow")
    done = shop.call("--repo", shop.folder / "shallow")
    assert (done.returncode, "git fetch --unshallow" in done.stderr) == (2, True)


def test_a_runner_with_no_report_is_asked_for(shop):
    shop.commit("Add", {"Cargo.toml": "", "tests/cart.rs": "#[test]\nfn adds() {}\n"})
    panic = "thread 'adds' panicked at tests/cart.rs:2:1:\nassertion failed: total"
    report = shop.runs / shop.night(cases={("cart", "adds"): panic}) / "report.xml"
    report.write_text(report.read_text().replace('name="pytest"', 'name="cart"'))
    done = shop.call(command=())
    assert (done.returncode, "--test adds -- cargo" in done.stderr) == (2, True), done.stderr


def test_a_submodule_is_at_each_commits_own_version(shop):
    library = Repo(shop.folder / "library")
    library.commit("Start", {"fee.py": fee("1")})
    shop.repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, "lib")
    shop.start("__import__('lib.fee').fee.fee()")
    shop.tune()
    library.commit("Double", {"fee.py": fee("2")})
    shop.repo.git("-C", "lib", "pull", "-q")
    culprit = shop.commit("Move the library", {})
    shop.tune()
    shop.night(price=wrong())
    assert shop.prove()["commit"] == culprit


def test_by_exit_code_another_tests_failure_is_stepped_around(shop):
    check = """
        from app import mail, price
        failed = [n for n, f in (("test_mail", mail.mail), ("test_price", price.price)) if f() != 1]
        raise SystemExit(failed and f"{failed}: assert 2 == 1" or 0)
        """
    shop.start(files={"check.py": check})
    shop.commit("Break the mail", {"app/mail.py": "def mail():\n    return 2\n"})
    shop.tune(4)
    shop.commit("Mend the mail", {"app/mail.py": "def mail():\n    return 1\n"})
    culprit = shop.tune(body="2")
    shop.go_red()
    assert shop.prove(command=(sys.executable, "check.py"))["commit"] == culprit


def test_what_a_set_up_starts_runs_until_the_next_commit(shop):
    culprit = broken(shop)
    setup = "sleep 600 & echo $! > pid; echo $! >> $STARTS.pids"
    check = f"kill -0 $(cat pid) || exit 125; {sys.executable} -m pytest"
    assert shop.prove("--setup", setup, command=("sh", "-c", check))["commit"] == culprit
    pids = map(int, (shop.folder / "starts.pids").read_text().split())
    alive = (psutil.Process(pid) for pid in pids if psutil.pid_exists(pid))
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)


def test_a_set_up_may_not_install_into_the_users_environment(shop):
    broken(shop)
    done = shop.call("--setup", f"{sys.executable} -m pip install --no-index --dry-run pytest")
    assert (done.returncode, "pip would change" in done.stderr) == (2, True), done.stderr


def test_no_commit_sees_what_another_left_in_the_temporary_folder(shop):
    price = """
        import os, pathlib
        from app.fee0 import fee


        def price():
            kept = pathlib.Path(os.environ["TMPDIR"], "price")
            kept.exists() or kept.write_text(str(fee()))
            return int(kept.read_text())
        """
    culprit = broken(shop, files={"app/price.py": price})
    assert shop.prove()["commit"] == culprit
