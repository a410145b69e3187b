"""The one table of the options that Kaldi's scripts and configuration files have and ours lack.

Each does what it does in Kaldi (``Same``), cannot matter here (``Ignored``), or is refused with
what to do instead (``Refused``). None is in ``--help``.
"""

from pathlib import PurePath

from icefall_ext.commands.translation import Ignored, Nested, Refused, Rules, Same, Texts
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import parse_count, parse_number
from icefall_ext.pipeline.options import convert, split_list

CONFIG = Same("config")


def _is_true(text: str) -> bool:
    return bool(convert(text, bool, "its value"))


def _lm_weight(acoustic_scale: str, _: Texts) -> Texts:
    if (scale := parse_number(acoustic_scale, "its value")) <= 0:
        raise UserError("an acoustic scale is above 0.")
    return {"lm_weight": f"{1 / scale:.4g}"}


def _delta_windows(_: str, given: Texts) -> Texts:
    order = parse_count(given.get("delta_order", "2"), "the order", 0, 10)
    return {"delta_windows": ",".join([given.get("delta_window", "2")] * order)}


def _model_file(text: str, _: Texts) -> Texts:
    """Return the options for a file of Kaldi's model directory. A directory stays as it is."""
    path = PurePath(text)
    if path.name == "final.alimdl":
        return {"model": str(path.parent), "adapt": "false"}
    if path.suffix == ".mdl" and (path.stem == "final" or path.stem.isdecimal()):
        return {"model": str(path.parent), **_iteration(path.stem, {})}
    return {"model": text}


def _iteration(text: str, _: Texts) -> Texts:
    return {} if text == "final" else {"iteration": text}


def _penalties(text: str, _: Texts) -> Texts:
    if len(split_list(text)) == 1:
        return {"word_ins_penalty": text}
    return {"oracle_penalties": text, "oracle": "true"}


def _htk_order(text: str, given: Texts) -> Texts:
    if _is_true(text) and _is_true(given.get("use_energy", "false")):
        raise UserError("the energy always comes first here. Leave out one of the two options.")
    return {}  # Without the energy, Kaldi's option changes nothing.


def _ignored(names: str, reason: str) -> Rules:
    return dict.fromkeys(names.split(), Ignored(reason))


def _refused(names: str, remedy: str) -> Rules:
    return dict.fromkeys(names.split(), Refused(remedy))


STAGE = _ignored("stage", "a step runs whole, and again only if something has changed")
ONE_PROCESS = _ignored("cmd nj", "this step has no jobs")
THREADS = _ignored("num_threads parallel_opts max_fmllr_jobs", "--nj gives the number of threads")

_RESAMPLE = Same(
    lambda text, _: {"resample": "true"} if _is_true(text) else {},
    implied={"sample_frequency": "16000"},
    is_switch=True,
)
_OWN_FRONT_END = "Compute such features with Kaldi, and train on its feats.scp."
NO_VTLN = f"There is no VTLN. steps/train_sat.sh adapts to speakers by fMLLR. {_OWN_FRONT_END}"
SPECTRUM: Rules = {
    "allow_downsample": _RESAMPLE,
    "allow_upsample": _RESAMPLE,
    "blackman_coeff": Refused(_OWN_FRONT_END, ("0.42",)),
    "round_to_power_of_two": Refused(_OWN_FRONT_END, ("true",)),
    "raw_energy": Refused(_OWN_FRONT_END, ("true",)),
    "subtract_mean": Refused("Train with --cmvn utterance.", ("false",)),
    "min_duration": Refused("Choose utterances with utils/subset_data_dir.sh.", ("0",)),
    "output_format": Refused("steps/export_htk_feats.sh writes HTK's files.", ("kaldi",)),
    "vtln_warp": Refused(NO_VTLN, ("1",)),
    "vtln_map": Refused(NO_VTLN),
    **_ignored("vtln_low vtln_high utt2spk", "no frequencies are warped"),
    **_ignored("debug_mel verbose print_args", "it only adds to Kaldi's log"),
    **_ignored("max_feature_vectors", "it concerns only Kaldi's online features"),
    **_ignored("compress", "features are stored without loss"),
    **_ignored("write_utt2num_frames", "that file is always written"),
    **_ignored("write_utt2dur", "the durations are in cuts_with_feats.jsonl.gz"),
}
FRONT_ENDS: dict[str, Rules] = {
    "mfcc": {
        **SPECTRUM,
        "mfcc_config": CONFIG,
        "htk_compat": Refused("steps/make_feats.sh --front-end htk-mfcc gives HTK's.", ("false",)),
    },
    "fbank": {
        **SPECTRUM,
        "fbank_config": CONFIG,
        "htk_compat": Same(_htk_order, is_switch=True),
        "use_log_fbank": Refused(_OWN_FRONT_END, ("true",)),
        "use_power": Refused(_OWN_FRONT_END, ("true",)),
    },
}

_SCALED = "Transitions always have the scale of the frames. Leave it out."
SCALES: Rules = {
    "transition_scale": Refused(_SCALED, ("1",)),
    "self_loop_scale": Refused(_SCALED, ("0.1",)),
}
ALIGNING: Rules = {
    **STAGE,
    "scale_opts": Nested({**SCALES, "acoustic_scale": Refused(_SCALED, ("0.1",))}),
    "careful": Refused("--beam 1000 aligns without pruning.", ("false",)),
    **_ignored("retry_beam", "the beam is widened until it leaves a path"),
    **_ignored("use_graphs", "the graphs of transcripts are compiled as they are needed"),
}
FMLLR: Rules = {
    "fmllr_update_type": Refused("A larger --fmllr-prior makes transforms smaller.", ("full",))
}
NORMALISING: Rules = {
    "cmvn_opts": Nested(
        {
            "norm_vars": Same("norm_vars"),
            "norm_means": Same(lambda text, _: {"cmvn": "speaker" if _is_true(text) else "none"}),
        }
    )
}
DELTAS: Rules = {
    "delta_opts": Nested(dict.fromkeys(("delta_order", "delta_window"), Same(_delta_windows)))
}
_TRIPHONES = "A tree asks for one phone on each side. Leave it out."
TREES: Rules = {
    **ALIGNING,
    "context_opts": Nested(
        {
            "context_width": Refused(_TRIPHONES, ("3",)),
            "central_position": Refused(_TRIPHONES, ("1",)),
        }
    ),
    "cluster_thresh": Refused(
        "Leaves are never merged. --split-threshold sets the gain that a leaf needs.", ("-1", "0")
    ),
    "train_tree": Refused("Every triphone step grows its own tree. Leave it out.", ("true",)),
}

_SWEEP = {"oracle": "true"}
_RANGE: Rules = {
    "min_lmwt": Same("oracle_min_weight", _SWEEP),
    "max_lmwt": Same("oracle_max_weight", _SWEEP),
}
SCORING: Rules = {
    **_RANGE,
    "scoring_opts": Nested(
        {
            **_RANGE,
            "min_lmw": _RANGE["min_lmwt"],
            "max_lmw": _RANGE["max_lmwt"],
            "word_ins_penalty": Same(_penalties),
            "decode_mbr": Refused("The best path is scored. Leave it out.", ("false",)),
            **ONE_PROCESS,
            **STAGE,
        }
    ),
}
_OLD_BEAMS = _ignored("lat_beam latbeam", "Kaldi too now reads only --lattice-beam")
DECODING: Rules = {
    **STAGE,
    **THREADS,
    **SCORING,
    **FMLLR,
    **_OLD_BEAMS,
    "acwt": Same(_lm_weight),
    "first_beam": Same("adapt_beam"),
    "first_max_active": Same("adapt_max_active"),
    "iter": Same(_iteration),
    "model": Same(_model_file),
    "transform_dir": Same("transforms"),
    **_refused(
        "alignment_model adapt_model final_model si_dir",
        "Decode with the model that is to adapt, and give that directory as --transforms.",
    ),
    **_refused("decode_extra_opts", "The search has --beam and --max-active."),
}
# Recipes hand their decode.config to steps that read little of it.
_SEARCH = "beam lattice_beam max_active acwt first_beam first_max_active"
RESCORING: Rules = {
    **STAGE,
    **THREADS,
    **SCORING,
    **_OLD_BEAMS,
    **_ignored(_SEARCH, "the search is that of the first decode"),
    **_ignored("mode self_loop_scale acoustic_scale", "no lattice is rescored"),
}

KALDI_OPTIONS: dict[str, Rules] = {
    "validate-data-dir": {
        "no_spk_sort": Ignored("files may be in any order", is_switch=True),
        "non_print": Ignored("any characters are allowed", is_switch=True),
    },
    "fix-data-dir": _refused(
        "utt_extra_files spk_extra_files", "A table named utt2NAME is always filtered."
    ),
    "copy-data-dir": _ignored("validate_opts", "the copy is not validated"),
    "combine-data": {
        **_refused("extra_files", "A table named utt2NAME is always combined."),
        **_ignored("skip_fix", "the result needs no fixing"),
    },
    "perturb-data-dir-speed": {
        "include_spk_prefix": Refused(
            "A copy keeps its speaker. utils/copy_data_dir.sh --spk-prefix renames those.",
            ("false",),
        )
    },
    "compute-cmvn-stats": {
        "fake": Refused("Train with --cmvn none.", ("false",), is_switch=True),
        "fake_dims": Refused("Every dimension is normalised, or with --cmvn none, none."),
        "two_channel": Refused("Give each channel a speaker.", ("false",), is_switch=True),
    },
    "prepare-lang": {
        "share_silence_phones": Refused(
            "A line 'tie 1 SIL 1 <silence>' in a --topology file shares state 1, and so on.",
            ("false",),
        ),
        **_refused("unk_fst", "The OOV word has the pronunciations that the lexicon gives it."),
        **_refused("extra_word_disambig_syms", "A grammar has only words, <eps> and #0."),
        **_ignored("phone_symbol_table", "models know their phones by name and not by number"),
        **_ignored("num_extra_phone_disambig_syms", "a graph gets those that it needs"),
    },
    "validate-lang": dict.fromkeys(
        ("skip_determinization_check", "skip_disambig_check", "skip_generate_words_check"),
        Ignored("there is no such check", is_switch=True),
    ),
    "mkgraph": {
        **SCALES,
        **dict.fromkeys(
            ("mono", "left_biphone", "quinphone"),
            Ignored("the model's tree says what context it needs", is_switch=True),
        ),
        "remove_oov": Refused("Leave that word out of the grammar.", ("false",), is_switch=True),
    },
    "train-mono": {
        **ALIGNING,
        **NORMALISING,
        **DELTAS,
        "regular_beam": Same("beam"),
        **_ignored("initial_beam", "a flat start begins with Baum-Welch and not with an alignment"),
    },
    "train-deltas": {**TREES, **NORMALISING, **DELTAS},
    "train-lda-mllt": {
        **TREES,
        **NORMALISING,
        "splice_opts": Nested({name: Same(name) for name in ("left_context", "right_context")}),
        **_ignored("randprune", "no statistics are left out at random"),
        **_refused("use_lda_mat", "steps/train_sat.sh keeps the projection of the model before."),
    },
    "train-sat": {
        **TREES,
        **FMLLR,
        "exit_stage": Refused("--num-iters ends the training sooner.", ("-100",)),
        **_refused("phone_map", "Align with a model of the same phones."),
        **_refused(
            "tree_stats_opts cluster_phones_opts compile_questions_opts",
            "--questions gives a tree's questions.",
        ),
    },
    "make-denlats": {
        **ONE_PROCESS,
        **THREADS,
        **_OLD_BEAMS,
        **_ignored(f"{_SEARCH} sub_split max_mem", "MMI sums over all paths and needs no lattices"),
        **_ignored("transform_dir", "steps/train_mmi.sh estimates the transforms of a SAT model"),
    },
    "train-mmi": {
        **STAGE,
        "acwt": Same(lambda text, given: {"acoustic_scale": text, **_lm_weight(text, given)}),
        "cancel": Refused("The two sides' counts always cancel. Leave it out.", ("true",)),
        "drop_frames": Refused("No lattice can lack the transcript. Leave it out.", ("false",)),
        **_ignored("weight_tau", "MMI leaves the weights of the Gaussians as they are"),
    },
    "train-nnet": _refused(
        "network_type hid_layers hid_dim bn_dim dbn proto_opts cnn_proto_opts nnet_init nnet_proto "
        "splice online_cmvn_opts cmvn_opts delta_opts ivector ivector_append_tool feat_type "
        "traps_dct_basis transf splice_after_transf feature_transform_proto feature_transform "
        "num_tgt learn_rate scheduler_opts train_tool train_tool_opts frame_weights utt_weights "
        "copy_feats copy_feats_tmproot copy_feats_compress feats_std split_feats skip_cuda_check "
        "skip_phoneset_check",
        "This script trains another network than Kaldi's nnet1, with the options of --help.",
    ),
    "align-si": ALIGNING,
    "align-fmllr": {**ALIGNING, **FMLLR},
    "get-train-ctm": {
        **STAGE,
        **ONE_PROCESS,
        **_ignored("frame_shift", "the features state theirs"),
        "use_segments": Refused("Times count from each utterance's start.", ("false",)),
        "print_silence": Refused("The silences are in phones.ctm.", ("false",)),
    },
    "get-prons": {**STAGE, **_ignored("lmwt", "transcripts are aligned and no lattice is read")},
    **dict.fromkeys(("decode", "decode-si", "decode-fmllr"), DECODING),
    **dict.fromkeys(("lmrescore", "lmrescore-const-arpa"), RESCORING),
}
