"""Every analysis that a table of trials allows."""

from typing import Any

from icefall_ext.analysis import decibels, variations
from icefall_ext.analysis.confusions import confusion_tables
from icefall_ext.analysis.correlations import correlation_table, machine_table, perceptual_table
from icefall_ext.analysis.distances import Spectra, distance_tables
from icefall_ext.analysis.durations import duration_tables
from icefall_ext.analysis.scores import accuracy_table, difference_table, listener_table
from icefall_ext.analysis.study import Condition, Study
from icefall_ext.analysis.variance import variance_table


class Findings:
    """The tables of all analyses of a study, from which the figures are drawn."""

    def __init__(self, study: Study, spectra: Spectra) -> None:
        self.study, self.spectra = study, spectra
        self.matches = list(variations.style_against_noise(study))
        tables = [
            accuracy_table(study),
            difference_table(study),
            listener_table(study),
            *confusion_tables(study),
            correlation_table(study),
            machine_table(study),
            perceptual_table(study),
            decibels.threshold_table(study),
            *decibels.gap_tables(study),
            variations.rise_table(study),
            variations.cost_table(study),
            variations.information_table(study),
            variations.duration_table(study),
            variations.match_table(study, self.matches),
            variance_table(study),
            *duration_tables(study),
            *distance_tables(study, spectra.levels),
        ]
        # A table is empty where the trials do not allow its analysis.
        self.tables = {table.name: table for table in tables}

    def rows(self, table: str, condition: Condition, **values: object) -> list[dict[str, Any]]:
        """Return a table's rows for one system and condition that have these further values."""
        return self.tables[table].where(system=condition.system, condition=condition.name, **values)
