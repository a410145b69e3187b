"""AURORA 2's folders, noises and counts."""

from typing import NamedTuple

RATE = 8000
DIGITS = dict(
    zip("123456789ZO", "one two three four five six seven eight nine zero oh".split(), strict=True)
)
NOISES = {
    "A": ("subway", "babble", "car", "exhibition"),
    "B": ("restaurant", "street", "airport", "station"),
    "C": ("subway", "street"),  # through MIRS; all else went through G.712
}
TEST_SNRS = ("clean", "20", "15", "10", "5", "0", "-5")
TRAINING_SNRS = TEST_SNRS[:5]
AVERAGED_SNRS = TEST_SNRS[1:6]


class Folder(NamedTuple):
    """One folder of audio, and the condition that it stands for."""

    part: str  # the data directory that it goes to
    test_set: str  # A, B, C, or empty in training
    number: int  # of the noise, from 1; 0 for clean training
    snr: str

    @property
    def noise(self) -> str:
        return "none" if self.snr == "clean" else NOISES[self.test_set or "A"][self.number - 1]


def folder_name(top: str, number: int, snr: str) -> str:
    """Return the name of the folder for a noise and an SNR, such as TESTA/N1_SNR20."""
    return f"{top}/CLEAN{number}" if snr == "clean" else f"{top}/N{number}_SNR{snr}"


FOLDERS = {
    "TRAIN/CLEAN": Folder("train_clean", "", 0, "clean"),
    **{
        folder_name("TRAIN/MULTI", number, snr): Folder("train_multi", "", number, snr)
        for number in (1, 2, 3, 4)
        for snr in TRAINING_SNRS
    },
    **{
        folder_name(f"TEST{test_set}", number, snr): Folder("test", test_set, number, snr)
        for test_set, noises in NOISES.items()
        for number in range(1, len(noises) + 1)
        for snr in TEST_SNRS
    },
}
