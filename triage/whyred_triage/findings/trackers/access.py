"""A tracker's address and token: the user's own, and never the repository's."""

from __future__ import annotations

import os
import tomllib

from platformdirs import user_config_path

from whyred_store.errors import WhyredError


class TrackerSettings:
    """`WHYRED_JIRA_URL` and so on, else `url` under `[jira]` in the user's `trackers.toml`."""

    def __init__(self, tracker: str) -> None:
        self._tracker = tracker
        self._path = user_config_path("whyred", appauthor=False) / "trackers.toml"
        self._saved = self._read()

    def get(self, name: str, default: str = "") -> str:
        value = os.environ.get(self._variable(name), "").strip() or self._saved.get(name, "")
        return value or default

    def require(self, *names: str) -> list[str]:
        if missing := [name for name in names if not self.get(name)]:
            raise WhyredError(
                f"Nothing was sent. Set {', '.join(map(self._variable, missing))}, or put "
                f"{', '.join(missing)} under [{self._tracker}] in {self._path}."
            )
        return list(map(self.get, names))

    def source(self, name: str) -> str:
        """Where the user sets it, for a message."""
        variable = self._variable(name)
        is_saved = name in self._saved and not os.environ.get(variable, "").strip()
        return f"{name} in {self._path}" if is_saved else variable

    def _variable(self, name: str) -> str:
        return f"WHYRED_{self._tracker}_{name}".upper()

    def _read(self) -> dict[str, str]:
        try:
            tables = tomllib.loads(self._path.read_text(encoding="utf-8-sig"))
        except FileNotFoundError:
            return {}
        except UnicodeDecodeError as error:
            raise WhyredError(f"{self._path} is not UTF-8 text. Save it as UTF-8.") from error
        except (OSError, tomllib.TOMLDecodeError) as error:
            raise WhyredError(f"{self._path} cannot be read: {error}. Correct it.") from error
        return {
            key.lower().replace("-", "_"): str(value).strip()
            for name, table in tables.items()
            if name.lower() == self._tracker and isinstance(table, dict)
            for key, value in table.items()
        }
