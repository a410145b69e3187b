"""HTK's model and feature files."""

import shutil
import struct
from pathlib import Path

import pytest

from icefall_ext.features.htk import read_htk
from icefall_ext.models.gmm.htk import read_mmf
from icefall_ext.pipeline.errors import UserError
from tests.support import cli, refused, table, write

MMF = """~o <VecSize> 2 <USER>
~v "shared" <Variance> 2 1.0 4.0
~t "row" <TransP> 3 0 1 0 0 0.5 0.5 0 0 0
~s "mid" <NumMixes> 3 <Mixture> 1 0.25 <Mean> 2 0 1 ~v "shared" <GConst> 1.0
<Mixture> 3 0.75 <Mean> 2 2 3 <Variance> 2 2 2
~h "\\344\\270\\200" <BeginHMM> <NumStates> 3 <State> 2 ~s "mid" ~t "row" <EndHMM>
~h sp <BeginHMM> <NumStates> 3 <State> 2 ~s "mid" <TransP> 3 0 0.7 0.3 0 0.5 0.5 0 0 0 <EndHMM>
"""


def test_macros_ties_and_defunct_gaussians():
    topology, tree, gmm, kind = read_mmf([write("mmf", MMF)], ("sil", "sp"))
    assert (topology.phones, topology.silence, tree.num_pdfs, kind) == (
        ("一", "sp"),
        ("sp",),
        1,
        "USER",
    )
    assert gmm.variances.tolist() == [[1, 4], [2, 2]]
    assert topology.matrices[1][0].tolist() == [0, 0.7, 0.3]


def test_a_binary_model():
    def key(code, layout="", *values):
        return b":" + bytes([code]) + struct.pack(f">{layout}", *values)

    content = [
        b"~o\n",
        key(6, "h", 1),
        key(7),
        b"<MFCC_E>",
        key(12),
        b'~h "a"',
        key(0),
        key(4, "h", 3),
    ]
    content += [key(15, "h", 2), key(20, "hf", 1, 2.5), key(21, "hf", 1, 0.5)]
    content += [key(27, "h9f", 3, 0, 1, 0, 0, 0.5, 0.5, 0, 0, 0), key(2)]
    models = read_mmf([write("mmf", b"".join(content))], ())
    assert (models.gmm.means, models.gmm.variances, models.kind) == ([[2.5]], [[0.5]], "MFCC_E")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "hello",
        MMF[:200],
        MMF.replace("<Variance> 2 2 2", "<InvCovar> 2 1 0 1"),
        MMF.replace('~t "row" <T', '~t "x" <T'),
        MMF.replace("1.0 4.0", "0 4.0"),
        MMF.replace("<Mean> 2 2", "<Mean> -2 2"),
    ],
)
def test_models_that_cannot_be_read_say_so(text):
    with pytest.raises(UserError, match="mmf"):
        read_mmf([write("mmf", text)], ())


def test_a_model_and_its_features_go_to_htk_and_back(toy):
    cli("decode", "--model", toy / "mono", toy / "mono/graph", toy / "test", "before")
    cli("export-htk", toy / "mono", "htk")
    cli("export-htk-feats", "--delta-windows", "2,2", toy / "test", "htk feats")
    assert read_htk(Path("htk feats/spk20-0.htk"))[1:] == (0.01, "USER_D_A")
    shutil.copytree(toy / "test", "data")
    cli("import-htk-feats", "htk feats/htk.scp", "data")
    for name, data, options in (
        ("statics", toy / "test", ()),
        ("whole", "data", ("--features", "data")),
    ):
        cli("import-htk", "--silence", "SIL", *options, "htk/models.mmf", name)
        cli("mkgraph", toy / "lang", name, f"{name}/graph")
        cli("decode", f"{name}/graph", data, f"{name}/decode")
        assert table(f"{name}/decode/hyp.txt") == table("before/hyp.txt")
    cli("align-si", toy / "test", toy / "lang", "statics", "ali")
    cli("train-gender", "--num-iters", 1, toy / "test", toy / "lang", "ali", "gender")
    for name in ("statics", "gender"):
        assert "imported" in refused("tune-weights", toy / "test", toy / "lang", name, "tuning")
    assert "only whole-word and monophone" in refused("export-htk", toy / "tri1", "htk")


def test_compressed_features_with_a_checksum():
    header = struct.pack(">iihH", 2 + 4, 100000, 4, 6 | 0o100 | 0o2000 | 0o10000)
    body = struct.pack(">4f4h", 10, 100, 0, 50, 10, -50, 25, 150)
    body += struct.pack(">H", int.from_bytes(body, "big") % 36897)
    values, shift, kind = read_htk(write("file", header + body))
    assert (values.tolist(), shift, kind) == ([[1, 0], [2.5, 2]], 0.01, "MFCC_E")
    with pytest.raises(UserError, match="not a whole HTK feature file"):
        read_htk(write("file", header + body[:-3]))
