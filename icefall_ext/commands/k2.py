"""These commands check the installation of k2, and export graphs for icefall."""

from pathlib import Path
from typing import Annotated

from icefall_ext.lang.options import grammar_files, lang_files
from icefall_ext.models.options import model_files
from icefall_ext.pipeline.k2_environment import require_k2
from icefall_ext.pipeline.step import Step


def check_k2() -> None:
    """Make sure that k2 is there and matches torch. A checkout installs it if need be."""
    require_k2()


def export_icefall(
    lang: Path,
    dest: Path,
    *,
    model: Annotated[Path | None, "Make HLG.pt for this model's pdfs, and not for CTC."] = None,
) -> None:
    """Write L.pt, L_disambig.pt, tokens.txt, words.txt and HLG.pt, as in icefall's lang folders."""
    inputs = [*lang_files(lang), *grammar_files(lang), *(model_files(model) if model else [])]
    step = Step("icefall", dest, inputs)
    if step.is_due():
        require_k2()
        from icefall_ext.lang.graph_dir import DecodingGraph
        from icefall_ext.lang.lang_dir import Lang
        from icefall_ext.models.structure import read_structure
        from icefall_ext.search import icefall

        words = Lang.read(lang)
        with step.running() as out:
            icefall.write_lexicon(words, out)
            if model:
                topology, tree = read_structure(model)
                graphs = DecodingGraph.compile(words, lang, topology, tree).graphs
                icefall.write_graph(icefall.hmm_graph(graphs, topology.probabilities), out)
            else:
                icefall.write_graph(icefall.ctc_graph(words, lang), out)
