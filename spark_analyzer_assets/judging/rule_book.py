"""Loads the rules, built-in and a team's own, and gives each application its limits."""

import hashlib
import importlib
import importlib.util
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import ValidationError

from .. import rules as built_in_rules
from ..errors import AnalyzerError
from ..redaction import without_secrets
from ..settings import Settings
from ..settings.fields import by_setting_name, explain, unknown_name
from ..settings.ownership import matches
from .rule import Limits, Rule


def _rule_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("*.py") if not file.name.startswith(("_", ".")))


def _load_own(file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"spark_analyzer_own_rule_{file.stem}", file)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # From the source every time: cached bytecode misses an edit within the same second.
    exec(compile(file.read_bytes(), file, "exec"), module.__dict__)
    return module


class RuleBook:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.rules: dict[str, Rule] = {}
        # By file name, the team's rules that could not be loaded.
        self.broken: dict[str, str] = {}
        self._files = _rule_files(Path(built_in_rules.__file__).parent)
        for file in self._files:
            rule = importlib.import_module(f"{built_in_rules.__name__}.{file.stem}").RULE
            self.rules[rule.name] = rule
        if folder := settings.rules_folder:
            if not folder.is_dir():
                raise AnalyzerError(f"rules_folder {folder} is not a folder")
            for file in _rule_files(folder):
                self._add_own(file)
        self._limits: dict[tuple[str, tuple[int, ...]], Limits] = {}
        self._check_settings()

    def _add_own(self, file: Path) -> None:
        try:
            rule = getattr(_load_own(file), "RULE", None)
            if not isinstance(rule, Rule):
                raise ValueError("it must define RULE = Rule(...)")
            if not re.fullmatch(r"[a-z][a-z0-9_]*", rule.name):
                raise ValueError("a rule's name is lower-case letters, digits and underscores")
            if rule.name in self.rules:
                raise ValueError(f"there is already a rule named {rule.name}")
            rule.limits()
        except (Exception, SystemExit) as error:  # It is the team's code, and can raise anything.
            self.broken[file.name] = without_secrets(f"{type(error).__name__}: {error}")
        else:
            self.rules[rule.name] = rule
            self._files.append(file)

    def _check_settings(self) -> None:
        overrides = self._settings.overrides
        named = [
            *self._settings.rules,
            *(name for override in overrides for name in override.model_extra or ()),
        ]
        named += [name.lower() for mute in self._settings.mutes for name in mute.rule if name.isidentifier()]
        for name in named:
            # A broken rule's name is not known, and its settings must not stop the other rules.
            if name not in self.rules and not self.broken:
                raise AnalyzerError(f"settings: {unknown_name('rule', name, list(self.rules))}")
        for rule in self.rules.values():
            for chosen in [(), *((index,) for index in range(len(overrides)))]:
                self._limits_with(rule, chosen)

    def require(self, name: str) -> Rule:
        if name not in self.rules:
            raise AnalyzerError(unknown_name("rule", name, list(self.rules)))
        return self.rules[name]

    def overrides_for(self, app_name: str) -> tuple[int, ...]:
        overrides = enumerate(self._settings.overrides)
        return tuple(index for index, override in overrides if matches(override.app_name, app_name))

    def limits(self, rule: Rule, overrides: tuple[int, ...] = ()) -> Limits:
        if (rule.name, overrides) not in self._limits:
            self._limits[rule.name, overrides] = self._limits_with(rule, overrides)
        return self._limits[rule.name, overrides]

    def _limits_with(self, rule: Rule, overrides: tuple[int, ...]) -> Limits:
        """The defaults, then the rule's table, then each matching override in turn."""
        layers = [self._settings.rules.get(rule.name, {})]
        layers += [(self._settings.overrides[index].model_extra or {}).get(rule.name, {}) for index in overrides]
        place = f"overrides[{overrides[-1] + 1}].{rule.name}" if overrides else f"rules.{rule.name}"
        values: dict[str, Any] = {}
        try:
            for layer in layers:
                if not isinstance(layer, dict):
                    raise ValueError("must be a table of limits")
                values |= by_setting_name(layer)
            return rule.limits.model_validate(values)
        except ValidationError as error:
            raise AnalyzerError(f"settings: {explain(error, place)}") from None
        except ValueError as error:
            raise AnalyzerError(f"settings: {place}: {error}") from None

    @property
    def digest(self) -> str:
        """Changes with anything that changes findings, so that an hour judged before can be told apart."""
        s = self._settings
        digest = hashlib.sha1(repr((s.rules, s.overrides, s.prices, s.memory, self.broken)).encode())
        for file in self._files:
            digest.update(file.read_bytes())
        return digest.hexdigest()[:16]
