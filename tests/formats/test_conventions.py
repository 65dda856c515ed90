"""Each tool's own conventions: its files are read as it reads them."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from streamunits import InputError
from streamunits.corpora import read_input, read_lexicon, read_whole
from streamunits.evaluation.gold import score_files
from streamunits.formats.symbol_tables import read_symbols
from streamunits.formats.time_tables import read_align
from streamunits.lattice import count_vector
from tests.corpora.test_corpora import write
from tests.formats.test_formats import heard


def said(folder, name, text, **options):
    """Write a file, and return each utterance's phones as a string, or the reason why it is skipped."""
    write(folder, {name: text})
    return [one if isinstance(one, str) else " ".join(one) for one in heard(folder / name, **options)]


def chat(*lines):
    return "\n".join(["@UTF8", "@Begin", "@Participants:\tCHI Child, MOT Mother", *lines, "@End", ""])


def grid(tiers):
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "xmin = 0", "xmax = 9", "tiers? <exists>"]
    lines += [f"size = {len(tiers)}", "item []:"]
    for name, intervals in tiers.items():
        lines += ["item [1]:", 'class = "IntervalTier"', f'name = "{name}"', "0 9", f"size = {len(intervals)}"]
        lines += [f'intervals [1]:\nxmin = {a}\nxmax = {b}\ntext = "{label}"' for a, b, label in intervals]
    return "\n".join(lines)


def in_a_row(labels, start=0):
    return [(start + place / 10, start + (place + 1) / 10, label) for place, label in enumerate(labels.split())]


@pytest.mark.parametrize(
    "phones", ["j uː", "t͡ʃ ɪ kʰ", "m a²¹⁴", "m a˨˩˦ m a55", "ᵐb a ⁿd a", "a dⁿ a", "ʰt ɔ̃ː", "kʷʼ ə˞", "ʃ u:"]
)
def test_one_rule_splits_ipa(tmp_path, phones):
    word = "ˈ" + phones.replace(" ", "", 1).replace(" ", ".", 1).replace(" ", "")
    assert said(tmp_path, "a.txt", word, format="chars") == [phones]
    assert said(tmp_path, "a.cha", chat("*CHI:\tx .", f"%pho:\t{word}")) == [phones]


def test_in_an_ascii_alphabet_every_character_is_a_phone(tmp_path):
    assert said(tmp_path, "a.txt", "sil D*z ~#%() 33:.^", format="chars") == ["s i l D * z ~ # % ( ) 3 3 : . ^"]


@pytest.mark.parametrize("pause", ["sil", "sp", "spn", "<p:>", "<p>", "<usb>", "<nib>", "{LG}", "lg", "ns", "SIL_S"])
def test_one_rule_names_silence_and_drops_stress(tmp_path, pause):
    assert said(tmp_path, "a.txt", f"T UW1 {pause} T") == ["T UW SIL T"]
    assert said(tmp_path, "a.txt", f"T UW1 ;eword {pause} ;eword T ;eword") == ["T UW SIL T"]
    assert said(tmp_path, "a.TextGrid", grid({"MAU": in_a_row(f"T UW1 {pause} T")})) == ["T UW T"]


def test_faves_noises_are_phones_in_other_alphabets(tmp_path):
    assert said(tmp_path, "a.txt", "a ns ˈ a { ˈe") == ["a ns a { e"]


def test_gold_with_stress_and_pauses_scores_what_was_heard(tmp_path):
    write(tmp_path, {"gold": "T UW1 ;eword sp ;eword OW0 ;eword\n", "found": "TUW OW\n", "raw": "TUW1 sp OW0\n"})
    assert [score_files(tmp_path / name, tmp_path / "gold")["token_fscore"] for name in ("found", "raw")] == [1, 1]


@pytest.mark.parametrize("ids", [["001", "002"], ["kitchen"], ["day-0001", "day-0002"], ["u1", "u2"], [*"cdefghij"]])
def test_ids_before_phones_are_ids(tmp_path, ids):
    assert said(tmp_path, "phones.txt", "".join(f"{name} T UW\n" for name in ids)) == ["T UW"] * len(ids)
    assert [utterance.id for utterance in read_input(tmp_path / "phones.txt")] == ids


@pytest.mark.parametrize("text", ["AH0 T\nUW1 T", "a1 m i2\nu3 m i2", "tʃʰ a", "1 2 3\n4 2 3", "tu pi ro\ngo la bu"])
def test_phones_are_not_taken_for_ids(tmp_path, text):
    assert [len(one.split()) for one in said(tmp_path, "a.txt", text)] == [len(x.split()) for x in text.split("\n")]


def test_words_are_not_taken_for_phones(tmp_path):
    assert "--format chars" in said(tmp_path, "a.txt", "D6 k&t s&t\nlUk &t D6 k&t\n")[0]
    assert said(tmp_path, "a.txt", "bam tup", format="phones") == ["bam tup"]


@pytest.mark.parametrize(
    "text",
    [
        "0.200 0.045 æ\n0.300 0.045 l\n0.900 0.100 u\n",
        "0.200000\t0.300000\tæ\n0.300000\t0.345000\tl\n0.900000\t1.000000\tu\n",
        "0 2000000 sil\n2000000 3000000 æ -41.5\n3000000 3450000 l\n9000000 10000000 u\n",
        "a 1 0.2 0.1 æ\na 1 0.3 0.045 l\na 1 0.9 0.1 u\n",
    ],
)
def test_times_beside_phones_are_times(tmp_path, text):
    assert said(tmp_path, "a.txt", text) == ["æ l u"]
    pieces = read_input(tmp_path / "a.txt")[0].lattices()
    assert sorted({round(t, 3) for piece in pieces for t in piece.node_seconds}) == [0, 0.2, 0.3, 0.345, 0.9, 1]


def test_times_in_samples_are_refused(tmp_path):
    assert "samples" in said(tmp_path, "a.txt", "0 3050 h#\n3050 4559 sh\n")[0]


def test_textgrids_as_praat_reads_them(tmp_path):
    phones = [(0, "6.25e-05", ""), ("6.25e-05", 0.2, "é"), (0.2, 0.2, "sp"), (0.2, 0.4, '""a')]
    text = grid({"notes": [(0, 1.01, "x = 3\n!"), (1, 2, "y")], "phones": phones}) + " ! 2 phones"
    for encoding in ("utf-8", "utf-16", "latin-1"):
        assert said(tmp_path, "a.TextGrid", text.encode(encoding)) == ['é "a']
    text = '"Praat chronological TextGrid text file"\n0 1 ! Time domain.\n2\n"TextTier" "bell" 0 1\n'
    text += '"IntervalTier" "phones" 0 1\n2 0 0.5\n"a"\n1 0.2\n"ding"\n2 0.5 1\n"b"\n'
    assert said(tmp_path, "a.TextGrid", text) == ["a b"]
    assert "binary" in said(tmp_path, "a.TextGrid", b"ooBinaryFile\x08TextGrid")[0]
    assert "ends early" in said(tmp_path, "a.TextGrid", grid({"phones": phones})[:-20])[0]


def test_a_textgrids_speakers_are_heard_in_turn(tmp_path):
    tiers = {"Ann - phone": in_a_row("a b") + in_a_row("e", 3), "Bo - phone": in_a_row("c d", 1)}
    text = grid(tiers | {"Bo - word": in_a_row("x y", 1)})
    assert said(tmp_path, "a.TextGrid", text) == ["a b", "c d", "e"]
    assert read_input(tmp_path / "a.TextGrid")[1].spelled == (("c",), ("d",))
    assert said(tmp_path, "a.TextGrid", text, speakers="ann") == ["a b e"]
    assert said(tmp_path, "a.TextGrid", text, tier="Bo - phone") == ["c d"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("<a b> [/] a c [//] b .", "a b a c b"),
        ("ab [: a b] [* m] c [=! loudly] . [+ bch]", "ab c"),
        ("(c)ab a^b a:b a\u2019b ↑ab⌉ ?", "ab ab ab a'b ab"),
        ("a [x 3] <b c> [x 2] !", "a a a b c b c"),
        ("+< 0c a &=laughs (.) b@c (1.5) &*CHI:c a+b a_c$n +...", "a b a b a c"),
        ("&-ab a &+b c &~zz , b +/.", "ab a SIL c SIL b"),
        ("[- eng] ↫a-a↫ab\n\tc . \x1510_900\x15", "ab c"),
    ],
)
def test_chat_gives_what_was_said(tmp_path, line, words):
    write(tmp_path, {"own": "a a\nb b\nc c\nab ab\na'b a'b\n"})
    assert said(tmp_path, "a.cha", chat(f"*MOT:\t{line}", "%mor:\tn|a ."), lexicon=str(tmp_path / "own")) == [words]


@pytest.mark.parametrize("code", ["xx", "xxx", "yy", "yyy", "www", "xxx@a"])
def test_a_turn_with_a_gap_is_not_closed_up(tmp_path, code):
    assert "partly untranscribed" in said(tmp_path, "a.cha", chat(f"*MOT:\tit {code} there ."))[0]


def test_the_tier_of_phones_is_that_of_the_speakers_heard(tmp_path):
    text = chat("*MOT:\tsee .", "*CHI:\tyyy a b c .", "%pho:\t‹ba da› * (.) i *")
    missing, child = said(tmp_path, "a.cha", text)
    assert "--speakers MOT" in missing and child == "b a d a SIL i"
    assert said(tmp_path, "a.cha", text, speakers="MOT") == ["S IY"]


@pytest.mark.parametrize(
    ("header", "first", "second", "odds"),
    [
        ("wdpenalty=-10", "a=-1", "a=-5", math.exp(4)),
        ("base=0", "a=0.9", "a=0.1 l=0.5", 18),
        ("prscale=2", "r=-1", "a=-1 # a comment", math.exp(-1)),
        ("lmscale=0", "l=-9", "a=-1", math.e),
    ],
)
def test_htks_scores(tmp_path, header, first, second, odds):
    text = f"VERSION=1.0\n{header} tscale=0.01\nN=4 L=4\nI=0 t=0\nI=01 t=10\nI=2 t=10\nI=3 t=20\n"
    text += f"J=0 S=0 E=1 W=a+c {first}\nJ=1 S=1 E=2 W=!NULL\nJ=2 S=0 E=2 W=b {second}\nJ=3 S=2 E=3 W=a-c+sil\n"
    write(tmp_path, {"a.slf": text})
    [lattice] = read_input(tmp_path / "a.slf")[0].lattices()
    counts = count_vector(lattice)
    assert (counts["a c"] / counts["b c"], lattice.seconds) == pytest.approx((odds, 0.2))


def test_the_start_node_may_have_a_phone(tmp_path):
    assert said(tmp_path, "a.slf", "N=2 L=1\nI=0 t=0.1 W=a\nI=1 t=0.2 W=b\nJ=0 S=0 E=1\n") == ["a b"]


@pytest.mark.parametrize("broken", ["", "0 1 a 0,0,1\n"])
def test_an_empty_kaldi_lattice_does_not_swallow_the_next(tmp_path, broken):
    first, *rest = said(tmp_path, "a.lat", f"7 \n{broken}\n8 \n0 1 b 0,0,1\n1\n\n9 \n0 1 c 0,0,1\n1\n\n")
    assert "(7)" in first and rest == ["b", "c"]


def test_kaldis_paths_start_at_the_working_directory(tmp_path, monkeypatch):
    write(tmp_path, {"egs/data/train/wav.scp": "a audio/a.wav\nb b.wav\n", "egs/audio/a.wav": "", "here/b.wav": ""})
    monkeypatch.chdir(tmp_path / "here")
    assert [u.path for u in read_input(tmp_path / "egs/data/train")] == [tmp_path / "egs/audio/a.wav", Path("b.wav")]


@pytest.mark.parametrize("labels", [["<s>", "<pad>", "a", "b"], ["-", "|", "a", "b"], ["<pad>", "<s>", "a", "b"]])
@pytest.mark.parametrize("table", ["tokens.txt", "vocab.json"])
def test_each_toolkits_blank(tmp_path, labels, table):
    numbers = {label: number for number, label in enumerate(labels)}
    write(tmp_path, {table: json.dumps(numbers) if table == "vocab.json" else "\n".join(labels)})
    np.save(tmp_path / "u.npy", np.eye(4)[[[2, 0, 0, 3, 0, 0, 3]]])
    assert read_input(tmp_path / "u.npy")[0].lattices()[0].best_path(silence=True) == ["a", "b", "b"]


@pytest.mark.parametrize("text", ["001 m a1\n002 m a55", "day DH AH", "001 a b\n001 b a"])
def test_ids_that_look_more_like_phones(tmp_path, text):
    assert said(tmp_path, "a.txt", text) == [line.partition(" ")[2] for line in text.split("\n")]


def test_a_list_of_words_that_share_no_syllable_has_no_ids(tmp_path):
    words = [f"{consonant}a {consonant}i {consonant}u" for consonant in "ptkbdgmn"]
    assert said(tmp_path, "a.txt", "\n".join(words)) == words


def test_a_tier_named_phones_is_preferred_to_one_named_ipa(tmp_path):
    assert said(tmp_path, "a.TextGrid", grid({"ipa": in_a_row("ab"), "phones": in_a_row("a b")})) == ["a b"]


@pytest.mark.parametrize("text", ["0,000000\t0,1\tk\n0,1\t0,25\ta\n", "0.0E+00\t1.0E-01\tk\n1e-1\t2.5e-1\ta\n"])
def test_times_with_decimal_commas_or_exponents(tmp_path, text):
    (tmp_path / "labels.txt").write_text(text)
    (utterance,) = read_input(tmp_path / "labels.txt")
    (lattice,) = utterance.lattices()
    assert [lattice.phones[label] for label in lattice.labels] == ["k", "a"]
    assert lattice.node_seconds.tolist() == pytest.approx([0, 0.1, 0.25])


@pytest.mark.parametrize("text", ["t0 t1 ph\n0.0 0.1 k\n0.1 0.2 a\n", "0.0;0.1;k\n0.1;0.2;a\n", '"0.0","0.1","k"\n'])
def test_a_faulty_table_of_times_is_not_taken_for_a_transcript(tmp_path, text):
    (tmp_path / "labels.txt").write_text(text)
    (skipped,) = read_input(tmp_path / "labels.txt")
    assert "line 1: expected two times and a phone" in skipped.reason


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_lexicon, "dog,D AO G\ncat,K AE T\n", "line 1: seems to be CSV"),
        (read_lexicon, "dog;D AO G\ncat;K AE T\n", "line 1: seems to be CSV"),
        (read_lexicon, '"dog"\t"D AO G"\n', "line 1: seems to be CSV"),
        (read_symbols, "<eps>,0\na,1\n", "seems to be CSV"),
        (read_symbols, "<eps>;0\na;1\n", "seems to be CSV"),
        (read_align, "0 5.000 sil\n5.000 12.500 bin\n", "line 1: '5.000' is not a whole number"),
        (read_whole, "from to phone\n0 1000000 k\n1000000 2000000 a\n", "line 1: expected two"),
    ],
)
def test_spreadsheets_are_not_misread(tmp_path, read, text, message):
    (tmp_path / "table.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "table.txt")


def test_a_lexicon_may_have_curly_apostrophes_and_words_for_punctuation(tmp_path):
    write(tmp_path, {"words.dict": ',comma K AA M AH\n"quote K W OW T\nit\u2019s IH T S\n'})
    write(tmp_path, {"a.cha": chat("*MOT:\tit\u2019s .", "*MOT:\tit's .")})
    assert heard(tmp_path / "a.cha", lexicon=str(tmp_path / "words.dict")) == [["IH", "T", "S"]] * 2
    assert read_lexicon(tmp_path / "words.dict", ["It\u2019s"]) == {"it's": [("IH", "T", "S")]}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("\u1f29ab \u03aba b\u03ab .", "ab a b"),
        ("⌈2 a b⌉2 ⌊3c ⌋3 .", "a b c"),
        ("a b@sl c@sas ab@s:spa .", "a c ab"),
        ("a [!] [x 2] <b [?] c> [>] [x 2] .", "a a b c b c"),
    ],
)
def test_chats_rarer_marks(tmp_path, line, words):
    test_chat_gives_what_was_said(tmp_path, line, words)


@pytest.mark.parametrize(
    ("ipa", "phones"),
    [
        ("le\u2040za lə~mi", "l e z a l ə m i"),
        ("⌈2 ba ⌉2 ↫b-b↫bi", "b a b b b i"),
        ("a.ʰta aˈʔa", "a ʰt a a ʔ a"),
        ("adⁿ.da ma.⁵⁵ta", "a dⁿ d a m a⁵⁵ t a"),
    ],
)
def test_phons_marks_are_no_phones(tmp_path, ipa, phones):
    assert said(tmp_path, "a.cha", chat("*CHI:\tx .", f"%pho:\t{ipa}")) == [phones]


@pytest.mark.parametrize("labels", ["(...) a (.) b (..)", "< a b >", "<p:> a # b"])
def test_the_other_silences_of_maus(tmp_path, labels):
    assert said(tmp_path, "a.TextGrid", grid({"MAU": in_a_row(labels)})) == ["a b"]
    assert said(tmp_path, "a.txt", "k # ( )") == ["k # ( )"]


def test_faves_unclear_speech_is_no_word(tmp_path):
    write(tmp_path, {"a.wav": "", "a.TextGrid": grid({"A - word": in_a_row("OH ((xxxx)) sp {LG} NO")})})
    assert read_input(tmp_path)[0].words == ("OH", "NO")


def test_praats_trigraphs_are_the_letters_that_it_shows(tmp_path):
    labels = r"\sw ə \'1\as\:f t\li\sh e\~^ ẽ r\ r\`"
    assert said(tmp_path, "a.TextGrid", grid({"phones": in_a_row(labels)})) == ["ə ə ɑː t͡ʃ ẽ ẽ r\\ r\\`"]


@pytest.mark.parametrize("change", [('"TextGrid"', '"TextGrid 0"'), ("item []:", 'item ... (12" disc) done!')])
def test_what_praat_passes_over(tmp_path, change):
    text = grid({"phones": in_a_row("a b")}).replace(*change).replace("\n", " ")
    assert said(tmp_path, "a.TextGrid", text) == ["a b"]
