"""A project whose test really runs, with commits that look alike."""

import json
import sys

from nightly import Project, whyred, wrong

PYTEST = (sys.executable, "-m", "pytest")
#: Counts the starts of pytest, and seeds chance with the count, so that luck repeats.
CONFTEST = """
    import os, random

    with open(os.environ["STARTS"], "a") as file:
        random.seed(file.tell())
        file.write("x")
    """
PRICE = """
    import importlib


    def price():
        return sum(importlib.import_module(f"app.fee{n}").fee() for n in range(3))
    """


def fee(body="0", version=0):
    return f"import os, random, time\n\n\ndef fee():\n    version = {version}\n    return {body}\n"


class Shop(Project):
    def start(self, body="1", files=None, nights=8):
        """`price()` should be 1, and is what `body` gives."""
        fees = {"app/fee0.py": fee(body), "app/fee1.py": fee(), "app/fee2.py": fee()}
        self.commit(
            "Add fees", {"conftest.py": CONFTEST, "app/price.py": PRICE} | fees | (files or {})
        )
        self.nights(nights)

    def tune(self, times=1, body=None):
        """Commits that change nothing, or one that changes `body`. Returns the last."""
        for _ in range(times):
            self.count += 1
            path = f"app/fee{0 if body else 1 + self.count % 2}.py"
            self.commit(f"Tune {self.count}", {path: fee(body or "0", self.count)})
        return self.head

    def go_red(self, **results):
        self.night(**{"price": wrong()} | results)

    @property
    def starts(self):
        file = self.folder / "starts"
        return file.stat().st_size if file.exists() else 0

    def variables(self, **more):
        (self.folder / "tmp").mkdir(exist_ok=True)
        return {
            "STARTS": str(self.folder / "starts"),
            "TMPDIR": str(self.folder / "tmp"),
            "WHYRED_STORE": str(self.store),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        } | more

    def call(self, *flags, command=PYTEST, **variables):
        words = ("prove", self.runs, *flags, *(("--", *command) if command else ()))
        return whyred(*words, cwd=self.repo.path, env=self.variables(**variables))

    def prove(self, *flags, **how):
        done = self.call("--format=json", *flags, **how)
        assert done.returncode == 0, done.stderr
        [proof] = json.loads(done.stdout)["proofs"]
        return proof
