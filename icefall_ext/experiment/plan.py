"""The plan of a run: the rows of data sets, models and tests that ``for_each`` goes through."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from pathlib import Path

from icefall_ext.experiment import data_sets
from icefall_ext.experiment.data_sets import DataSets, Row
from icefall_ext.experiment.grid import USUAL, Condition, fill
from icefall_ext.experiment.own_decodes import own_decodes
from icefall_ext.experiment.recipe import Recipe
from icefall_ext.experiment.systems import OUTSIDE, System
from icefall_ext.lang.options import CLOSED_SETS
from icefall_ext.models.kinds import is_speaker_adapted
from icefall_ext.outside.options import FEATURES, TRAINING
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.options import split_list

_PLACEHOLDER = re.compile(r"(?<!\$)\{([\w.-]+)\}")
# The commands of --features and --process have their own, which may stand in any line.
_NOT_OURS = ("in", "out", "float", "raw", "raw-le")
LATE_GROUPS = ("own", "scored", "tuned")  # Their rows depend on what earlier stages leave.
PRONOUNCER = "mono"  # It chooses among pronunciations, for the references of phone recognition.


class Plan:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self._grid, self._layout = recipe, recipe.grid, recipe.grid.layout
        self._work_dir = Path(recipe.work_dir)
        self._data = DataSets(recipe)
        self._trained: dict[str, Row] = {}  # by model directory, each after its source
        self._models: dict[str, Row] = {}  # those that --systems names
        self._tests: list[Row] = []
        self._outside: dict[str, Row] = {}  # by decode directory
        conditions = list(self._grid.conditions(self._work_dir))
        for name in recipe.chosen:
            lineage = recipe.lineage(name)
            if lineage[-1].recogniser:
                self._add_outside(lineage[-1], conditions)
                continue
            for at in conditions:
                # A system with a front end of its own runs once, beside the first of --features.
                if not lineage[-1].features or at.features == conditions[0].features:
                    self._add(lineage, at)
        if self._layout.reference and any(c.features != USUAL or c.process for c in conditions):
            lineage = recipe.lineage(self._layout.reference)
            for at in (c._replace(features=USUAL, process="") for c in conditions):
                if self._exp(lineage[-1], at) not in self._models:
                    self._add(lineage, at)

    def _add(self, lineage: list[System], at: Condition) -> None:
        helpers = self.recipe.lineage(PRONOUNCER) if self._layout.phones == "true" else []
        for system in [*helpers, *lineage]:
            if not system.given:
                row = self._model(system, at)
                if self._trained.setdefault(row["exp"], row)["system"] != system.name:
                    raise UserError(f"two systems would share {row['exp']}. Rename {system.name}.")
        model = self._models.setdefault(row["exp"], {**row, **self._decoding(row), "tests": []})
        system, snr = lineage[-1], at.training if self._grid.snrs else ""
        features = system.features or self._features(system, at)
        model.setdefault("dev", model["weights"] and self._data.dev_path(features, at, snr))
        sets = product(split_list(self._layout.tests), self._grid.test_snrs(at.training))
        tests = [self._test(model | {"_at": at, "labels": row["labels"]}, *one) for one in sets]
        # A model of clean speech serves all maskers.
        model["_maskers"] = [*model.get("_maskers", []), at.noise]
        model["labels"] = [*row["labels"], f"--noise={','.join(model['_maskers'])}"]
        self._tests += tests
        model["tests"] += [test["test"] for test in tests if test["test"] not in model["tests"]]
        for test in tests if helpers else ():
            for column in ("train", "test"):  # Asking for their data also has it made.
                name = Path(str(self._value(test, f"{PRONOUNCER}.{column}"))).name
                test[f"{column}_phones"] = f"{self._exp(helpers[-1], at)}/phones_{name}"
            model["train_phones"] = test["train_phones"]

    def _add_outside(self, system: System, conditions: list[Condition]) -> None:
        """It takes each test once, with the audio of the first front end, and is never trained.

        Its ``train`` is the training set at the test's SNR, on which its bias is measured.
        """
        first = conditions[0]
        usual = (
            c for c in conditions if c.features == first.features and c.training == first.training
        )
        for at, snr, part in product(
            usual, self._grid.snrs or [""], split_list(self._layout.tests)
        ):
            at = at._replace(training=snr or at.training)
            exp = f"exp/{system.name}+{at.process}".removesuffix("+")
            exp += "" if at.fold == "1" else f"_{at.fold}"
            labels = [f"--features={FEATURES}", f"--train={TRAINING}"]
            model = self._model(replace(system, exp=exp), at)
            model["labels"] = [f"--system={system.name}", *labels, f"--process={at.process}"]
            model |= {"recogniser": system.recogniser, "_has_phones": False}
            row = self._test(model, part, snr)
            row["decode"] = f"{exp}/decode_{row['test_name']}"
            self._outside[row["decode"]] = row

    def _features(self, system: System, at: Condition) -> str:
        """Return the front end of a condition, which a system's own replaces in its data."""
        usual = system.usual_features or self._layout.features
        return usual if at.features == USUAL else at.features

    def _data_of(self, system: System, at: Condition, part: str, snr: str) -> str:
        features = system.features or self._features(system, at)
        return self._data.path(features, at, part, snr if self._grid.snrs else "")

    def _exp(self, system: System, at: Condition) -> str:
        features, usual = self._features(system, at), {"fold"} if at.fold == "1" else set()
        if at.training == self._layout.training:
            usual.add("training")
        source = self.recipe.systems.get(system.source, system)
        is_fixed = system.features and source.features and not source.source
        if at.process:
            features += f"+{at.process}"
        elif is_fixed or features == (system.usual_features or self._layout.features):
            usual.add("features")
        return system.given or fill(
            system.exp or self._layout.exp,
            *usual,
            system=system.name,
            features=features,
            training=self._grid.snr_name(at.training, at.noise),
            noise=at.noise,
            fold=at.fold,
        )

    def _model(self, system: System, at: Condition) -> Row:
        part = self._layout.trained_part(at.training, system.train)
        train = self._data_of(system, at, part, at.training)
        named_by_step = system.features or at.features == USUAL
        label = system.label or ("" if named_by_step else at.features)
        labels = {"system": system.name, "features": label, "train": at.training}
        row = {
            "_at": at,
            "_train": part,
            "kind": system.kind,
            "system": system.name,
            "fold": at.fold,
            "train": train,
            "lang": fill(system.lang or self._layout.lang, fold=at.fold),
            "exp": self._exp(system, at),
            "conf": ",".join(system.conf),
            "script": system.script,
            "from": "",
            "from.train": "",
            "labels": [f"--{n}={value}" for n, value in {**labels, "process": at.process}.items()],
        }
        if features := self._data.rows["features"].get(train):
            row |= {"front_end": features["front_end"], "front_end_conf": features["conf"]}
            row |= {"features": label, "process_name": at.process}
        if source := self.recipe.systems.get(system.source):
            row["from"] = self._exp(source, at)
            if not source.given and not source.helper:
                row["from.train"] = self._data_of(source, at, part, at.training)
        return row

    def _decoding(self, row: Row) -> Row:
        """Return how a model is decoded, which follows from its directory and its grammar."""
        exp, system = self._work_dir / row["exp"], self.recipe.systems[row["system"]]
        has_own_units = (exp / "lang").is_dir()
        lang = f"{row['exp']}/lang" if has_own_units else row["lang"]
        is_tuned = system.tuned and not (self._work_dir / lang / CLOSED_SETS).exists()
        conf = ["conf/decode.conf", *["conf/decode_fmllr.conf"] * is_speaker_adapted(exp)]
        conf += [name for name in system.decode_conf if (self.recipe.directory / name).exists()]
        return {
            "lang": lang,
            "weights": f"{row['exp']}/tuning" if is_tuned else "",
            "conf": ",".join(conf),
            "_has_phones": self._layout.phones == "true" and not has_own_units,
        }

    def _test(self, model: Row, part: str, snr: str) -> Row:
        at, exp = model["_at"], model["exp"]
        system = self.recipe.systems[model["system"]]
        test = self._data_of(system, at, part, snr)
        if snr:  # Users train their own models on the matching set.
            self._data_of(system, at, model["_train"], snr)
        name = Path(test).name
        if self._grid.snr_name(snr, at.noise) == snr:
            name = self._grid.with_masker(name, at.noise)
        return {
            **model,
            "part": part,
            "snr": snr,
            "test": test,
            "test_name": name,
            "decode": f"{exp}/{fill(self._layout.decode, test=name)}",
            "phone_decode": f"{exp}/decode_phones_{name}" if model["_has_phones"] else "",
            "labels": [*model["labels"], f"--test={part}", f"--noise={at.noise}"],
        }

    @cached_property
    def groups(self) -> dict[str, list[Row]]:
        """The rows that each word after ``for_each`` stands for, besides the systems' names."""
        data = {name: list(self._data.rows[name].values()) for name in data_sets.GROUPS}
        folds = [{"fold": fold} for fold in self._grid.folds(self._work_dir)]
        models = list(self._models.values())
        # The spectra of phonemes are set beside that of the masker only if there is one alone.
        noisy = [row for row in data["mixtures"] if row["noise_name"]]
        stimuli = noisy or data["features"]
        if len(self._grid.maskers) > 1:
            stimuli = [{"data": self._layout.source}]
        return {
            **data,
            "stimuli": stimuli[:1],
            "folds": folds,
            "first_fold": folds[:1],
            "trained": list(self._trained.values()),
            "scripts": [row for row in self._trained.values() if row["script"]],
            "models": models,
            "tuned": [row for row in models if row["weights"]],
            "tests": self._tests,
            OUTSIDE: list(self._outside.values()),
            "planned": [*self._tests, *self._outside.values()],
            "phone_models": [row for row in models if row["_has_phones"]],
            "phone_tests": [row for row in self._tests if row["_has_phones"]],
        }

    def rows(self, selection: str) -> list[Row]:
        """Return the rows of ``GROUP``, ``GROUP:SYSTEM,...`` or ``SYSTEM,...``.

        A system's name stands for its variants too, and alone for its models in training.
        """
        group, _, names = selection.partition(":")
        if group not in (*self.groups, "own", "scored"):
            group, names = "trained", selection
        kinds = split_list(names)
        if unknown := set(kinds) - set(self.recipe.systems):
            known = ", ".join([*self.recipe.systems, *self.groups, "own", "scored"])
            raise UserError(f"run.sh: for_each: '{min(unknown)}' is not one of {known}.")
        if group in ("own", "scored"):
            planned = self.groups["planned"]
            rows = own_decodes(self._work_dir, planned, self.groups["trained"])
            rows = planned + rows if group == "scored" else rows
        else:
            rows = self.groups[group]
        return [r for r in rows if not kinds or {r.get("kind"), r.get("system")} & set(kinds)]

    def _value(self, row: Row, name: str) -> str | list[str]:
        """``SYSTEM.exp``, ``.lang``, ``.train`` and ``.test`` are another system's counterparts."""
        other, _, column = name.rpartition(".")
        if name not in row and other in self.recipe.systems and "_at" in row:
            system, at = self.recipe.systems[other], row["_at"]
            if column == "train":
                return self._data_of(system, at, row["_train"], at.training)
            if column == "test" and "part" in row:
                return self._data_of(system, at, row["part"], row["snr"])
            if column == "decode" and "part" in row:
                return f"{self._exp(system, at)}/{Path(row['decode']).name}"
            row, name = self._model(system, at), column
        if name in _NOT_OURS:
            return f"{{{name}}}"
        if name not in row:
            known = ", ".join(f"{{{column}}}" for column in row if not column.startswith("_"))
            raise UserError(f"run.sh: these rows have no {{{name}}}. They have {known}.")
        return row[name]

    def expand(self, word: str, row: Row) -> list[str]:
        """Put a row's values into a word. A placeholder alone may stand for several words."""
        if (match := _PLACEHOLDER.fullmatch(word)) and isinstance(
            words := self._value(row, match[1]), list
        ):
            return words
        return [_PLACEHOLDER.sub(lambda match: str(self._value(row, match[1])), word)]

    def commands(self, selection: str, template: Sequence[str]) -> list[list[list[str]]]:
        """Return the jobs of a ``for_each``, each a list of commands, and each command once.

        The scripts of one condition form one job, as one may need another's model or alignment.
        """
        jobs: dict[object, dict[tuple[str, ...], None]] = {}
        for row in self.rows(selection):
            command = tuple(one for word in template for one in self.expand(word, row))
            key: object = command
            if selection == "scripts":
                at = row["_at"]
                key = at.features, at.process, self._grid.snr_name(at.training, at.noise), at.fold
            jobs.setdefault(key, {})[command] = None
        return [list(map(list, job)) for job in jobs.values()]

    def joint_command(self, selection: str, template: Sequence[str]) -> list[str]:
        """Return the command of a ``for_all``: a word with placeholders stands once for each row.

        Such a word may hold several, with spaces between them. Without rows there is no command.
        """
        rows, command = self.rows(selection), []
        for word in template:
            if not _PLACEHOLDER.search(word):
                command.append(word)
                continue
            found = (one for r in rows for part in word.split() for one in self.expand(part, r))
            command += filter(None, found)
        return command if rows else []
