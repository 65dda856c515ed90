"""Other tools' files: what we write is read back, what they write is read as they mean it, and damage is named."""

import gzip
import random
import re
import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamunits import InputError, Lattice
from streamunits.audio import feeds
from streamunits.corpora import Skipped, read_input
from streamunits.formats.kaldi_lattices import from_kaldi, split_archive, to_kaldi
from streamunits.formats.posteriors import from_posteriors
from streamunits.formats.slf import from_slf, to_slf
from streamunits.lattice import count_vector
from streamunits.lattice.building import ArcTable, assemble, numbered_phones
from tests.oracles import enumerated_counts, random_lattice

seeds = st.integers(0, 10**6)

ON_NODES = """VERSION=1.0
base=10 lmscale=2
NODES=5 LINKS=5
I=0 time=0 W=!NULL
I=1 t=0.1 W="\\312\\203"
I=2 t=0.1 W=s_B
I=3 t=0.3 W=AH0
I=4 t=0.3 W=!NULL
J=0 S=0 E=1 a=-2 l=-1
J=1 START=0 END=2 acoustic=-2
J=2 S=1 E=3
J=3 S=2 E=3
J=4 S=3 E=4
"""
KALDI = "u1\n0 1 1 1,10,5_5\n0 1 2 2.5,0,6_6\n1 2 0\n2 3 3 0,0,7\n3\n\n2\n0 1 7 3 0,0\n1 2 7 0 0,0\n2 0,0\n\n"
SYMBOLS = "<eps> 0\né_B 1\nsil 2\nt_E 3\n"
CHAT = "@UTF8\n@Begin\n@Participants:\tCHI Child, MOT Mother\n"
CHAT += "*MOT:\ta café .\n%pho:\tə ˈkaːfé\n*CHI:\tmore .\n%pho:\tmɔ\n@End\n"
TEXTGRID = (
    'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n2\n<exists>\n2\n"IntervalTier"\n"phones"\n0\n2\n3\n'
)
TEXTGRID += (
    '0.5\n0.6\n"é"\n0.6\n0.8\n"T"\n1.5\n1.7\n"AH1"\n"IntervalTier"\n"words"\n0\n2\n2\n0.5\n0.8\n"x"\n1.5\n1.7\n"y"\n'
)
FILES = {
    "a.slf": (ON_NODES, [["s", "AH"]]),
    "a.lat": (KALDI, [["é", "t"], ["t"]]),
    "a.txt": ("é b ;esyll c ;eword d ;eword\n", [["é", "b", "c", "d"]]),
    "a.cha": (CHAT, [["ə", "k", "aː", "f", "é"], ["m", "ɔ"]]),
    "a.TextGrid": (TEXTGRID, [["é", "T", "AH"]]),
}


def heard(path, **options):
    """Return each utterance's best path, or the reason why it is skipped."""
    found = []
    for item in read_input(path, **options):
        try:
            pieces = item.lattices() if getattr(item, "lattices", None) else []
            found.append(
                item.reason
                if isinstance(item, Skipped)
                else [*(item.phones or ()), *(p for piece in pieces for p in piece.best_path())]
            )
        except InputError as error:
            found.append(str(error))
    return found


def timed_lattice(seed):
    lattice = random_lattice(np.random.default_rng(seed))
    return Lattice(
        lattice.phones,
        np.arange(len(lattice.node_seconds)) / 10,
        lattice.sources,
        lattice.targets,
        lattice.labels,
        lattice.log_weights,
    )


@given(seeds)
def test_our_lattices_are_read_back(seed):
    lattice = timed_lattice(seed)
    numbers = {phone: number for number, phone in enumerate(lattice.phones, 1)}
    [(name, lines)] = split_archive(to_kaldi(lattice, "u", numbers).split("\n"))
    text = to_slf(lattice, "u").split("\n")
    for back in (
        from_slf(text),
        from_slf(text, 1.0),
        from_kaldi(lines, {str(n): phone for phone, n in numbers.items()}),
    ):
        assert count_vector(back, 1) == pytest.approx(count_vector(lattice, 1), abs=1e-3)
        assert name == "u" and back.seconds == pytest.approx(lattice.seconds)


@given(seeds)
def test_closing_up_epsilon_arcs_keeps_every_strings_probability(seed):
    lattice, rng = timed_lattice(seed), random.Random(seed)
    names = [
        None if rng.random() < 0.3 and source else lattice.phones[label]
        for source, label in zip(lattice.sources, lattice.labels, strict=True)
    ]
    dead_end = len(lattice.node_seconds)
    arcs = [*zip(lattice.sources, lattice.targets, names, lattice.log_weights, strict=True), (0, dead_end, "a", 0.0)]
    expected = Counter()
    for name, posterior in zip(names, lattice.posteriors, strict=True):
        expected[name] += posterior
    rng.shuffle(arcs)
    sources, targets, names, weights = zip(*arcs, strict=True)
    phones, labels = numbered_phones(names)
    table = ArcTable(dead_end + 1, phones, np.array(sources), np.array(targets), labels, np.array(weights))
    closed = assemble(table, 0, [dead_end - 1])
    singles = {key: count for key, count in enumerated_counts(closed, 0).items() if " " not in key}
    assert singles == pytest.approx({key: count for key, count in expected.items() if key})


def test_scores_are_scaled_as_each_format_means_them():
    assert count_vector(from_slf(ON_NODES.split("\n")))["ʃ"] == pytest.approx(1 / 11)
    (_, compact), (_, plain) = split_archive(KALDI.split("\n"))
    symbols = dict(line.split()[::-1] for line in SYMBOLS.splitlines())
    assert count_vector(from_kaldi(compact, symbols))["é"] == pytest.approx(1 / (1 + np.exp(-0.5)))
    assert from_kaldi(compact, symbols, 1.0).best_path(silence=True) == ["SIL", "t"]
    assert (from_kaldi(compact, symbols).seconds, from_kaldi(plain, symbols, None, 0.03).seconds) == pytest.approx(
        (0.03, 0.06)
    )


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("way", ["clean", "crlf", "bom", "nfd", "blank lines", "upper-case name"])
def test_files_as_people_save_them_read_like_clean_ones(tmp_path, name, way):
    def saved(text):
        text = {
            "crlf": text.replace("\n", "\r\n"),
            "bom": "\ufeff" + text,
            "nfd": unicodedata.normalize("NFD", text),
        }.get(way, text)
        return (text.replace("\n", "\n\n") if way == "blank lines" and "TextGrid" not in name else text).encode()

    (folder := tmp_path / "é b").mkdir()
    (folder / "symbols.txt").write_bytes(saved(SYMBOLS))
    (path := folder / (name.upper() if way == "upper-case name" else name)).write_bytes(saved(FILES[name][0]))
    assert heard(path) == FILES[name][1]


@pytest.mark.parametrize("name", ["a.slf", "a.lat"])
def test_lattices_may_be_gzipped_in_a_folder_or_named_txt(tmp_path, name):
    (tmp_path / "symbols.txt").write_text(SYMBOLS, "utf-8")
    (tmp_path / f"{name}.gz").write_bytes(packed := gzip.compress(FILES[name][0].encode()))
    (tmp_path / "plain.txt").write_text(FILES[name][0], "utf-8")
    assert heard(tmp_path) == heard(tmp_path / "plain.txt") == FILES[name][1]
    (tmp_path / f"{name}.gz").write_bytes(packed[:-9])
    assert "damaged" in heard(tmp_path)[0]


@given(seeds, st.sampled_from(sorted(FILES)))
def test_a_mangled_file_is_read_or_refused_by_name(tmp_path_factory, seed, name):
    rng, parts, folder = random.Random(seed), re.split(r"(\W)", FILES[name][0]), tmp_path_factory.mktemp("mangled")
    (folder / "symbols.txt").write_text(SYMBOLS, "utf-8")
    for _ in range(12):
        mangled = list(parts)
        for place in rng.sample(range(len(parts)), 2):
            mangled[place] = rng.choice(["", "-1", "nan", "1e999", "\n", "x", "٣", "²", '"', "\\", rng.choice(parts)])
        (folder / name).write_text("".join(mangled), "utf-8")
        assert all(isinstance(result, list) or name in result for result in heard(folder / name))


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("a.slf", ("J=4 S=3 E=4\n", ""), "line 3: N=5 L=5, but there are 5 nodes and 4 links"),
        ("a.slf", ("a=-2 l", "a=much l"), "line 9: a=much"),
        ("a.slf", ("J=4 S=3 E=4", "J=4 S=3 E=1"), "cycle"),
        ("a.slf", ("t=0.3 W=AH0", "t=0.05 W=AH0"), "backwards in time"),
        ("a.slf", ("LINKS=5", "LINKS=999999999"), "limit"),
        ("a.lat", ("0 1 2 ", "0 1 9 "), "line 3: label 9"),
        ("a.lat", ("u1\n", "u1 \0B"), "lattice-copy"),
        ("a.TextGrid", ('"phones"', '"Mary"'), "--tier"),
        ("a.cha", ("%pho:\tə ˈkaːfé\n", ""), "line 4: the utterance has no %pho"),
        ("a.txt", (" c ", " c" * 1_000_001 + " "), "line 1: longer than the limit"),
    ],
)
def test_the_cause_is_named(tmp_path, name, change, cause):
    (tmp_path / "symbols.txt").write_text(SYMBOLS, "utf-8")
    (tmp_path / name).write_text(FILES[name][0].replace(*change), "utf-8")
    message = heard(tmp_path / name)[0]
    assert name in message and cause in message


def test_true_words_go_to_the_evaluator_and_chat_can_be_pronounced(tmp_path):
    for name, (text, _) in FILES.items():
        (tmp_path / name).write_text(text, "utf-8")
    assert read_input(tmp_path / "a.txt")[0].spelled == (("é", "b", "c"), ("d",))
    [grid] = read_input(tmp_path / "a.TextGrid")
    assert grid.spelled == (("é", "T"), ("AH",)) and grid.lattices()[-1].node_seconds.tolist() == [1.5, 1.7]
    assert heard(tmp_path / "a.cha", speakers="chi") == [["m", "ɔ"]]
    (tmp_path / "a.cha").write_text(re.sub("%pho.*\n", "", CHAT), "utf-8")
    unknown, known = heard(tmp_path / "a.cha")
    assert "lacks 'café'" in unknown and known == ["M", "AO", "R"]
    (tmp_path / "own").write_text("a ə\ncafé k a\nmore m o\n", "utf-8")
    assert heard(tmp_path / "a.cha", lexicon=str(tmp_path / "own")) == [["ə", "k", "a"], ["m", "o"]]


@given(seeds)
def test_frame_posteriors_give_their_phones_despite_flicker(seed):
    rng, labels = np.random.default_rng(seed), ["sil", "a", "b", "c"]
    said = np.cumsum(rng.integers(1, 4, 12)) % 4
    frames = np.repeat(np.eye(4)[said], 8, axis=0) * 0.7 + 0.075
    frames[8 * rng.integers(12) + 4] = rng.dirichlet(np.full(4, 5))
    for form in (frames, np.log(frames).astype(np.float32)):
        [lattice] = from_posteriors(form.view, labels, 0.01)
        assert lattice.best_path() == [labels[phone] for phone in said if phone] and lattice.seconds == 0.96


def test_ctc_posteriors_and_bad_ones(tmp_path):
    (tmp_path / "tokens.txt").write_text("<blank>\na\nb\n")
    np.save(tmp_path / "u.npy", frames := np.eye(3)[[0, 1, 0, 1, 1, 2, *[0] * 40, 2]])
    pieces = read_input(tmp_path / "u.npy")[0].lattices()
    assert [piece.best_path(silence=True) for piece in pieces] == [["SIL", "a", "a", "b", "SIL"], ["b"]]
    for bad, cause in (
        (3 * frames, "frame 0 is neither"),
        (frames.T, "expected"),
        (frames.astype(object), "not a NumPy"),
    ):
        np.save(tmp_path / "u.npy", bad)
        assert cause in heard(tmp_path / "u.npy")[0]


@given(seeds)
def test_a_mangled_wav_header_is_read_or_refused(seed):
    rng = random.Random(seed)
    header = bytearray(b"RIFF\0\0\0\0WAVEfmt \x10\0\0\0\1\0\1\0\x80\x3e\0\0\0\x7d\0\0\2\0\x10\0data\0\0\0\0")
    header[rng.randrange(len(header))] = rng.randrange(256)
    try:
        assert np.isfinite(
            np.concatenate(list(feeds.decode(iter([bytes(header), rng.randbytes(999)]), "feed", None)))
        ).all()
    except InputError as error:
        assert str(error).startswith("feed: ")


def test_every_sample_from_other_tools_is_read_or_refused_for_a_true_reason(corpora):
    reasons = {"kaldi-pipes": "shell command", "words.txt": "symbol table", "syms.txt": "symbol table"}
    reasons |= dict.fromkeys(["all_tiers", "bobby_words", "textgrid_to_merge"], "no interval tier named like phones")
    reasons |= dict.fromkeys(["bullet-dependent", "headers", "hebrew"], "CMUdict lacks|has no words")
    reasons |= {"pho-new": "untranscribed|has no %pho"}
    samples = [p for p in (corpora / "formats").rglob("*.*") if not re.match("SOURCE|LICENSE|wav.scp", p.name)]
    for path in [*samples, corpora / "formats" / "kaldi-pipes"]:
        results = heard(path)
        reason = next((reason for start, reason in reasons.items() if path.name.startswith(start)), "^$")
        assert results and all(re.search(reason, one) if isinstance(one, str) else one for one in results), path
    assert len(samples) > 35


def test_our_counts_agree_with_pocketsphinxs_own_posteriors(corpora):
    folder, expected = corpora / "formats" / "lattices" / "pocketsphinx", Counter()
    text = (folder / "an406_phone.slf").read_text()
    labels = dict(re.findall(r"I=(\d+)\s.*W=(\S+)", text))
    for source, posterior in re.findall(r"S=(\d+)\s.*p=(\S+)", text):
        expected[labels[source]] += float(posterior)
    [lattice], [early] = (read_input(path)[0].lattices() for path in sorted(folder.glob("*.slf")))
    phones = {phone: count for phone, count in expected.items() if phone[0] != "!"}
    assert {phone: count_vector(lattice).get(phone, 0) for phone in phones} == pytest.approx(phones, abs=0.01)
    # The other has p=1 on every link, and only its acoustic scores to go by.
    assert sum(count_vector(early)[phone] for phone in phones) == pytest.approx(sum(phones.values()), rel=0.3)
