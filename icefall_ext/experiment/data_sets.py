"""The data directories that a run's systems need, and the way from the corpus to each."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from icefall_ext.audio.options import CLEAN
from icefall_ext.experiment.grid import MULTI, Condition, fill
from icefall_ext.experiment.recipe import Recipe
from icefall_ext.pipeline.options import split_list

Row = dict[str, Any]  # the value of each placeholder: a word, or a list of words
NOISE_CONF = "conf/noise.conf"
# In the order in which stage 2 makes them.
GROUPS = ("copies", "mixtures", "features", "subsets", "unions")


class DataSets:
    """Asking for a directory's path adds the rows that make it."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._grid, self._layout = recipe, recipe.grid, recipe.grid.layout
        self._first_fold = recipe.grid.folds(Path(recipe.work_dir))[0]
        self._has_noise_conf = (recipe.directory / NOISE_CONF).exists()
        self._tests = split_list(self._layout.tests)
        self.rows: dict[str, dict[str, Row]] = defaultdict(dict)  # by group and directory

    def path(self, features: str, at: Condition, part: str, snr: str) -> str:
        """Return the directory of one part of a fold, with a front end's features at an SNR."""
        values = {
            "features": f"{features}+{at.process}" if at.process else features,
            "part": part,
            "snr": self._grid.snr_name(snr, at.noise),
            "fold": at.fold,
        }
        usual = {"features"} if values["features"] == self._layout.features else set()
        path = fill(self._layout.sets or self._layout.pool, usual, **values)
        if snr == MULTI:
            sources = [self.path(features, at, part, one) for one in self._grid.snrs]
            self.rows["unions"][path] = {"data": path, "sources": sources}
            return path
        if self._layout.sets and part in ("train", *self._tests):
            usual.add("part")
        source, pool = (fill(p, usual, **values) for p in (self._layout.source, self._layout.pool))
        if pool != source and pool not in self.rows["features"]:
            self._add_pool(source, pool, features, at, snr)
        if self._layout.sets:
            like = f"data/split/{at.fold}/{part if part in self._tests else 'train'}"
            self.rows["subsets"][path] = {"data": path, "source": pool, "like": like}
        return path

    def _add_pool(self, source: str, pool: str, features: str, at: Condition, snr: str) -> None:
        is_noisy = snr not in ("", CLEAN)
        row = {
            "data": pool,
            "source": source,
            "fold": self._first_fold,
            "snr": snr,
            # The clean speech that all maskers share must not depend on any of them.
            "noise": self._grid.maskers[at.noise] if is_noisy else "speech-shaped",
            "noise_name": at.noise if is_noisy else "",
            "process": self._grid.processes[at.process],
        }
        is_changed = is_noisy or at.process or (snr and self._has_noise_conf)
        self.rows["mixtures" if is_changed else "copies"][pool] = row
        self.rows["features"][pool] = {"data": pool, **self._front_end(features)}

    def _front_end(self, name: str) -> Row:
        """A front end that only its conf file defines is left to that file's ``front_end``."""
        conf = [f"conf/features/{name}.conf"]
        if name not in self._recipe.systems:
            conf.insert(0, f"conf/{name}.conf")
        arguments = ["--front-end", self._grid.features.get(name, name)]
        if any((self._recipe.directory / c).exists() for c in conf):
            arguments = []
        return {"front_end": self._recipe.front_ends.get(name, arguments), "conf": ",".join(conf)}
