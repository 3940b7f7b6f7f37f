"""Back-translation through Debian's Apertium, filtered by the real sentence model."""

import csv

TEXTS = [
    "I bought a red",
    "car yesterday",
    "My neighbour repaired the old bicycle and refused to take any money for it.",
    "We waited three hours at the station because the train never came.",
]


def paraphrases(connote, folder, *options):
    (folder / "in.txt").write_text("\n".join(TEXTS) + "\n")
    connote("augment", "-i", folder / "in.txt", "-o", folder / "out.csv", *options)
    with (folder / "out.csv").open(encoding="utf-8-sig") as file:
        return [row["text_paraphrase_via_spa"] for row in csv.DictReader(file)]


def test_apertium_paraphrases_each_text_by_itself(connote, tmp_path):
    apertium = ["--translator", "apertium -u {from}-{to}", "--from=eng", "--via=spa"]
    everything = paraphrases(connote, tmp_path, *apertium, "--keep-all")
    assert "red" in everything[0] and "car" not in everything[0].lower() and "car" in everything[1].lower()
    kept = paraphrases(connote, tmp_path, *apertium)
    # The first two come back unchanged, and the last one's station as a canal.
    assert kept == ["", "", everything[2], ""] and everything[2] != TEXTS[2]


def test_a_paraphrase_that_drifts_is_dropped(connote, tmp_path):
    (tmp_path / "en.sed").write_text("")
    (tmp_path / "spa.sed").write_text("s/repaired/mended/; s/at the station.*/for a table at the new restaurant./")
    kept = paraphrases(connote, tmp_path, "--translator", f"sed -f {tmp_path}/{{from}}.sed", "--via=spa")
    assert kept == ["", "", TEXTS[2].replace("repaired", "mended"), ""]
