"""The data directories that a run's systems need, and the way from the corpus to each."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from icefall_ext.audio.hooks import as_folder
from icefall_ext.audio.options import CLEAN, FROM_SPEECH
from icefall_ext.data.data_dir import CUTS
from icefall_ext.experiment.grid import MULTI, Condition, fill
from icefall_ext.experiment.names import is_name
from icefall_ext.experiment.recipe import Recipe
from icefall_ext.features.front_end import split_normalisation
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.options import read_config, split_list

Row = dict[str, Any]  # the value of each placeholder: a word, or a list of words
NOISE_CONF = "conf/noise.conf"
# In the order in which stage 2 makes them.
GROUPS = ("copies", "mixtures", "features", "subsets", "unions")


class DataSets:
    """Asking for a directory's path adds the rows that make it."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._grid, self._layout = recipe, recipe.grid, recipe.grid.layout
        self._folds = recipe.grid.folds(Path(recipe.work_dir))
        self._has_noise_conf = (recipe.directory / NOISE_CONF).exists()
        self._tests = split_list(self._layout.tests)
        self.rows: dict[str, dict[str, Row]] = defaultdict(dict)  # by group and directory

    def path(self, features: str, at: Condition, part: str, snr: str) -> str:
        """Return the directory of one part of a fold, with a front end's features at an SNR."""
        values = {
            "features": f"{features}+{at.process}" if at.process else features,
            "part": part,
            "noise": at.noise,
            "snr": self._grid.snr_name(snr, at.noise),
            "fold": at.fold,
        }
        usual = {"features"} if values["features"] == self._layout.features else set()
        path = fill(self._layout.sets or self._layout.pool, *usual, **values)
        if snr == MULTI:
            sources = [self.path(features, at, part, one) for one in self._grid.snrs]
            self.rows["unions"][path] = {"data": path, "sources": sources}
            return path
        if self._layout.sets and part in ("train", *self._tests):
            usual.add("part")
        source, pool = (fill(p, *usual, **values) for p in (self._layout.source, self._layout.pool))
        if pool != source:
            ending, sharing = self._sharing(at, part, snr)
            pool += ending
            if pool not in self.rows["features"]:
                self._add_pool({"data": pool, "source": source, **sharing}, features, at, snr)
        if self._layout.sets:
            like = f"data/split/{at.fold}/{part if part in self._tests else 'train'}"
            self.rows["subsets"][path] = {"data": path, "source": pool, "like": like}
        return path

    def dev_path(self, features: str, at: Condition, snr: str) -> str:
        """Return a fold's development set, with the training set's noise, or else ''."""
        source = f"data/split/{at.fold}/dev"
        if not (self._layout.sets and Path(self._recipe.work_dir, source, CUTS).exists()):
            return ""
        name = f"{features}+{at.process}" if at.process else features
        values = {"part": "dev", "snr": self._grid.snr_name(snr, at.noise), "fold": at.fold}
        usual = ["features"] if name == self._layout.features else []
        path = fill(self._layout.sets, *usual, features=name, **values)
        if snr == MULTI:
            sources = [self.dev_path(features, at, one) for one in self._grid.snrs]
            self.rows["unions"][path] = {"data": path, "sources": sources}
        else:
            sharing = {"fold": at.fold, "train": f"data/split/{at.fold}/train", "part": "train"}
            self._add_pool({"data": path, "source": source, **sharing}, features, at, snr)
        return path

    def _sharing(self, at: Condition, part: str, snr: str) -> tuple[str, Row]:
        """Return the ending of a pool's name, and how its noise is kept from the test's.

        With several folds an utterance is both trained on and tested, so one noisy copy will not
        do. It has one for each use, or one for each fold if the masker is made from speech.
        """
        ending, fold, share = "", self._folds[0], "auto"
        if self._layout.sets and len(self._folds) > 1 and snr not in ("", CLEAN):
            if self._grid.maskers[at.noise] in FROM_SPEECH:
                ending, fold = f"_fold_{at.fold}", at.fold
            else:
                ending, share = ("_for_test", "test") if part in self._tests else ("", "train")
        train = f"data/split/{fold}/train"
        if not self._layout.sets:
            trained = self._layout.trained_part(at.training)
            train = fill(self._layout.source, part=trained, fold=fold)
            share = "test" if part in self._tests else "train"
        return ending, {"fold": fold, "train": train, "part": share}

    def _add_pool(self, row: Row, features: str, at: Condition, snr: str) -> None:
        is_noisy, pool, front_end = snr not in ("", CLEAN), row["data"], self._front_end(features)
        value = split_normalisation(self._grid.features.get(features, features))[0]
        if at.process and not is_name(value) and as_folder(value):
            raise UserError(f"--process cannot change the ready features of {value}. Drop one.")
        row |= {
            "snr": snr,
            "rate": self._rate(front_end["conf"]),
            # The clean speech that all maskers share must not depend on any of them.
            "noise": self._grid.maskers[at.noise] if is_noisy else "speech-shaped",
            "noise_name": at.noise if is_noisy else "",
            "process": self._grid.processes.get(at.process, ""),
        }
        is_changed = is_noisy or at.process or (snr and self._has_noise_conf)
        self.rows["mixtures" if is_changed else "copies"][pool] = row
        self.rows["features"][pool] = {"data": pool, **front_end}

    def _rate(self, conf: str) -> str:
        """Return the rate at which a front end takes its audio, or 0 for the audio's own."""
        rate = self._recipe.variables.get("rate", "0")
        for path in filter(Path.exists, (self._recipe.directory / c for c in conf.split(","))):
            rate, _ = read_config(path).get("sample_frequency", (rate, ""))
        return rate.removesuffix(".0")

    def _front_end(self, name: str) -> Row:
        """A front end that only its conf file defines is left to that file's ``front_end``."""
        value, method = split_normalisation(self._grid.features.get(name, name))
        normalising = [] if method == "none" else ["--normalise", method]
        name = name.removesuffix(f"-{method}") if normalising else name
        conf = [f"conf/features/{name}.conf"]
        if name not in self._recipe.systems:
            conf.insert(0, f"conf/{name}.conf")
        arguments = ["--front-end", value]
        if is_name(value) and any((self._recipe.directory / c).exists() for c in conf):
            arguments = []
        arguments = self._recipe.front_ends.get(name, arguments)
        return {"front_end": arguments + normalising, "conf": ",".join(conf)}
