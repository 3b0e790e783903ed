"""The configuration file."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError, field_validator

from spanscore.config.lake import LakeSettings
from spanscore.config.limits import Limits
from spanscore.config.monitors import AlertSettings, MonitorSettings
from spanscore.config.retention import Retention
from spanscore.evaluators import registry
from spanscore.evaluators.judge import Judge, JudgeSettings
from spanscore.evaluators.models import Models, ModelSettings
from spanscore.evaluators.patterns import compile_pattern
from spanscore.evaluators.rules import Rule, ScoreSettings, build_rules
from spanscore.learning.evaluator import checked, learned
from spanscore.traces.tool_kinds import ToolKinds
from spanscore.util.config_types import StrictModel
from spanscore.util.errors import InputError
from spanscore.util.text import decode_text
from spanscore.util.validation import describe

DEFAULT_FILE = Path("spanscore.toml")


class SettingsError(ValueError):
    """One line that names the file, the key and what is wrong."""


class Redact(StrictModel):
    keys: bool = True
    presets: list[Literal["email", "card", "api_key"]] = []
    patterns: list[str] = []

    @field_validator("patterns")
    @classmethod
    def _compile(cls, patterns: list[str]) -> list[str]:
        for pattern in patterns:
            if compile_pattern(pattern).match(""):
                raise ValueError(f"{pattern!r} matches empty text")
        return patterns


class ConfigFile(StrictModel):
    models: ModelSettings = ModelSettings()
    judge: JudgeSettings | None = None
    score: list[ScoreSettings] = []
    tools: ToolKinds = ToolKinds()
    redact: Redact = Redact()
    limits: Limits = Limits()
    monitor: list[MonitorSettings] = []
    alerts: AlertSettings = AlertSettings()
    retention: Retention = Retention()
    lake: LakeSettings | None = None

    @field_validator("score")
    @classmethod
    def _named_once(cls, scores: list[ScoreSettings]) -> list[ScoreSettings]:
        names = [score.name for score in scores]
        if twice := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"two scores are named {min(twice)!r}")
        return scores


class Settings(ConfigFile):
    """The file's content, with the chosen built-in evaluators added to `score`."""

    # Where users' own evaluators are imported from.
    folders: list[Path] = []
    forward: str | None = None

    def rules(
        self, database: Path, models: Models | None = None, judges: type[Judge] = Judge
    ) -> list[Rule]:
        models = models or Models(self.models)
        judge = judges(self.judge, judge_file(database)) if self.judge else None
        try:
            rules = build_rules(self.score, models, judge, self.folders, self.tools, learned)
            return list(map(checked, rules))
        except ValueError as error:
            raise SettingsError(str(error)) from error


def judge_file(database: Path) -> Path:
    return database.with_name(f"{database.name}.judge")


def load_settings(path: Path | None, evaluators: str | None = None) -> Settings:
    path = _or_default(path)
    file = _checked(path, _read(path) if path else {})
    return with_evaluators(file, evaluators, [path.absolute().parent] if path else [])


def load_tool_kinds(path: Path | None) -> ToolKinds:
    """The other tables are not checked, since they may need a collector's environment."""
    path = _or_default(path)
    return _checked(path, {"tools": _read(path).get("tools", {})} if path else {}).tools


def with_evaluators(
    file: ConfigFile, evaluators: str | None = None, folders: Sequence[Path] = ()
) -> Settings:
    """`evaluators` is the flag's value: names with commas between them, or "none"."""
    own = {score.name for score in file.score}
    chosen = [ScoreSettings(name=name) for name in _chosen(evaluators) if name not in own]
    folders = [Path.cwd(), *folders]
    return Settings.model_validate(dict(file) | {"score": chosen + file.score, "folders": folders})


def _or_default(path: Path | None) -> Path | None:
    return path or (DEFAULT_FILE if DEFAULT_FILE.is_file() else None)


def _checked(path: Path | None, tables: dict[str, Any]) -> ConfigFile:
    try:
        return ConfigFile.model_validate(tables)
    except ValidationError as error:
        raise SettingsError(f"{path}: {describe(error, ConfigFile)}") from None


def _chosen(evaluators: str | None) -> list[str]:
    if evaluators is None:
        return list(registry.DEFAULTS)
    names = [name for name in re.split(r"[,\s]+", evaluators.lower()) if name]
    if names == ["none"]:
        return []
    try:
        for name in names or [""]:
            registry.find(name)
    except ValueError as error:
        raise SettingsError(f"--evaluators: {error}") from None
    return list(dict.fromkeys(names))


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(decode_text(path.read_bytes()))
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from None
    except InputError as error:
        raise SettingsError(f"{path}: {error}") from None
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}") from None
