"""A user's own stimuli, and prior exposure, as a learner that writes down what it hears finds them."""

import json
import shutil

import numpy as np
import pytest
import soundfile

from streamunits import InputError
from streamunits.audio import RATE
from streamunits.formats.lexicon import DATA
from streamunits.studies import read_notes, run_study
from tests.studies.test_experiments import table

RECORDER = """
import json, pathlib
def write(kind, lattice):
    times = lattice.node_seconds[[*lattice.sources[lattice.best_arcs], -1]].round(4).tolist()
    with open(pathlib.Path(__file__).with_name(kind), "a") as file:
        print(json.dumps([lattice.best_path(silence=True), times, float(lattice.log_weights.sum())]), file=file)
class Recorder:
    def __init__(self): self.heard = ""
    def learn_one(self, lattice):
        write("learned", lattice)
        self.heard += "".join(lattice.best_path()) + " "
    def familiarity(self, lattice):
        write("tested", lattice)
        return self.heard.count("".join(lattice.best_path()))
"""
FILES = {"a.txt": "b a d i\nk u t o\n", "b.txt": "p e m o b a d i", "w.txt": "b a d i\nk u t o", "f.txt": "d i k u"}
TEST = 'test = { targets = ["w.txt"], foils = ["f.txt"] }\n'


class Lab:
    def __init__(self, folder):
        self.folder = folder
        self.write(FILES | {"mine.py": RECORDER})

    def write(self, files):
        for name, content in files.items():
            (path := self.folder / name).parent.mkdir(exist_ok=True)
            path.write_text(content) if isinstance(content, str) else soundfile.write(path, content, RATE, "FLOAT")

    def run(self, corpus, more="", trials=1, kind="stimuli"):
        """Return the means by condition and metric. `learned` and `tested` then have the phones, times and weights."""
        head = f'trials = {trials}\nlearners.mine.kind = "mine:Recorder"\n{more}\n[corpus]\nkind = "{kind}"\n'
        self.write({"study.toml": head + corpus, "learned": "", "tested": ""})
        summary = run_study(self.folder / "study.toml", self.folder / "out", self.folder, report=False)
        self.learned, self.tested = (
            list(map(json.loads, (self.folder / name).read_text().splitlines())) for name in ("learned", "tested")
        )
        return {row[:3]: row.mean for row in summary}

    def strings(self):
        return ["".join(phones).replace("SIL", "") for phones, *_ in self.learned]

    def pauses(self):
        """Return the length of each silence between phones, across lattices."""
        lengths = [0.0]
        for phones, times, _ in self.learned:
            for phone, seconds in zip(phones, np.diff(times), strict=True):
                lengths[-1:] = [lengths[-1] + seconds] if phone == "SIL" else [lengths[-1], 0.0]
        return [round(length, 3) for length in lengths[1:-1] if length > 1e-3]

    def items(self):
        return [(row["target"], row["foil"]) for row in table(self.folder / "out" / "items.csv")]


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def test_files_are_heard_in_their_order_and_every_target_meets_every_foil(lab):
    lab.write({"more/10.txt": "l a", "more/9.txt": "n a"})
    means = lab.run('exposure = ["b.txt", "more", "a.txt", "b.txt"]\n' + TEST)
    assert lab.strings() == ["pemobadi", "na", "la", "badi", "kuto", "pemobadi"] and lab.pauses() == [0.5] * 5
    assert lab.items() == [("w.txt:1", "f.txt"), ("w.txt:2", "f.txt")]
    assert means["mine", "all", "accuracy"] == pytest.approx(
        50 * (1 / (1 + np.exp(-3)) + 1 / (1 + np.exp(-1))), abs=1e-3
    )


def test_participants_take_the_lists_in_turn_and_pairs_can_be_listed(lab):
    corpus = 'exposure = "a.txt"\ntest = { pairs = [["w.txt", "a.txt"], ["b.txt", "f.txt"]], response = "listening" }\n'
    means = lab.run(corpus + 'lists = [{}, { exposure = ["b*.txt"] }]', trials=3)
    assert (
        lab.strings() == ["badi", "kuto", "pemobadi", "badi", "kuto"] and ("mine", "all", "listening_to_foils") in means
    )
    assert lab.items() == [("w.txt:1", "a.txt:1"), ("w.txt:2", "a.txt:2"), ("b.txt", "f.txt")]
    means = lab.run(corpus + 'lists = [{ test = { targets = "f.txt", foils = "b.txt" } }]')
    assert lab.items() == [("f.txt", "b.txt")] and ("mine", "all", "listening_to_foils") in means


@pytest.mark.parametrize("name", ["a.txt", "f.txt", "x.lat", "symbols.txt"])
def test_an_edited_file_reruns_its_trials(lab, name):
    files = FILES | {"x.lat": "u\n0 1 1 0,0,1_1\n1 2 2 0,0,1\n2 0,0,\n\n", "symbols.txt": "<eps> 0\na 1\nb 2\n"}
    lab.write(files)
    corpus = 'exposure = ["a.txt", "x.lat"]\n' + TEST
    lab.run(corpus), lab.run(corpus)
    assert not lab.learned
    lab.write({name: files[name].replace("k", "g").replace("b 2", "c 2").replace("1 2 2", "1 2 1")})
    lab.run(corpus)
    assert len(lab.learned) == 3


@pytest.mark.parametrize("hearing", ["", 'hearing = { form = "phones", misheard = 1e-9 }'])
def test_timed_phones_keep_their_silences(lab, hearing):
    lab.write({"t.lab": "0 0.1 b\n0.1 0.2 a\n0.225 0.3 d\n0.3 0.4 i\n2.4 2.5 k\n2.5 2.6 u\n"})
    means = lab.run('exposure = ["t.lab", "a.txt", "t.lab"]\npause = 0.04\nphones_per_second = 4', hearing)
    assert lab.pauses() == [0.025, 2, 0.04, 0.04, 0.04, 0.025, 2]
    assert means["mine", "all", "seconds"] == pytest.approx(2 * 2.6 + 2 + 4 * 0.04)


def test_audio_keeps_its_silences_within_and_between_files(lab, clips):
    def pauses(inner, between, pause):
        speech = [samples for _, samples in clips[:3]]
        first = np.concatenate([speech[0], np.zeros(round(inner * RATE)), speech[1], np.zeros(2 * RATE)])
        lab.write({"1.wav": first, "gap.wav": np.zeros(round(between * RATE)), "2.wav": speech[2]})
        means = lab.run(f'exposure = ["1.wav", "gap.wav", "2.wav"]\npause = {pause}')
        whole = sum(times[-1] - times[0] for _, times, _ in lab.learned)
        assert whole == pytest.approx(means["mine", "all", "seconds"], abs=0.01)
        return np.array([length for length in lab.pauses() if length > 1])

    assert pauses(4, 3, 0.25) - pauses(1.5, 1, 0) == pytest.approx([2.5, 2.5], abs=0.1)
    assert "mine: no speech was found in gap.wav, so it is heard as a pause." in read_notes(lab.folder / "out")


def test_segments_of_one_recording_are_as_far_apart_as_they_are_in_it(lab, clips):
    seconds = len(samples := clips[0][1]) / RATE
    segments = f"a r 0 {seconds}\nb r {seconds + 3} {2 * seconds + 3}\n"
    lab.write(
        {
            "k/r.wav": np.concatenate([samples, np.zeros(3 * RATE), samples]),
            "k/wav.scp": "r r.wav",
            "k/segments": segments,
        }
    )
    assert lab.run('exposure = "k"')["mine", "all", "seconds"] == pytest.approx(2 * seconds + 3, abs=0.01)
    assert 3 <= max(lab.pauses()) < 4


@pytest.mark.skipif(not shutil.which("flite"), reason="needs the program flite")
@pytest.mark.parametrize("pause", [0.025, 0.5])
def test_a_spoken_language_has_just_its_pause(lab, pause):
    language = f'words = ["la mi", "no la", "mi ru"]\ntokens = 6\nsentence = 2\npause = {pause}\ntest.foils = ["ru no"]'
    lab.run(language, kind="language")
    assert [(phones[-1], times[-1] - times[-2]) for phones, times, _ in lab.learned] == [
        ("SIL", pytest.approx(pause))
    ] * 3
    assert all(times[1] == 0 for phones, times, _ in lab.learned if phones[0] == "SIL")


@pytest.mark.parametrize("model", ["classic", "naive"])
def test_the_order_of_test_items_makes_no_difference_and_each_is_one_lattice(lab, clips, talk, model):
    lab.write({"talk.wav": talk, "long.wav": np.tile(talk, 2), "x.wav": clips[5][1], "y.wav": clips[6][1]})
    heard = []
    for targets in (["long.wav", "x.wav"], ["x.wav", "long.wav"]):
        lab.run(
            f'exposure = "talk.wav"\ntest = {{ targets = {targets}, foils = "y.wav" }}', f'hearing.model = "{model}"'
        )
        heard.append(sorted(lab.tested))
    assert heard[0] == heard[1] and len(heard[0]) == 3


def test_words_are_measured_where_the_files_carry_them(lab):
    lab.write({"s.txt": "badi kuto\nkuto\nbadi\nkuto badi\n" * 10})
    more = "learners.unigram = {}\nmeasure = { segmentation = true, seconds = [5, 30] }"
    means = lab.run('exposure = "s.txt"\nformat = "chars"', more)
    assert means["unigram", "seconds=30", "words_found"] == 100 and means["unigram", "seconds=30", "token_fscore"] > 0.6
    assert means["unigram", "seconds=5", "seconds"] == pytest.approx(5.7)
    lab.run('exposure = "a.txt"', more)
    assert "mine, unigram: no measures of words, since the corpus does not give its words." in read_notes(
        lab.folder / "out"
    )


def test_transcribed_audio_gives_word_measures_too(lab, clips):
    for said, samples in clips[:10]:
        lab.write({f"k/{said.id}.wav": samples})
    lab.write({"k/wav.scp": "".join(f"{said.id} {said.id}.wav\n" for said, _ in clips[:10])})
    shutil.copy(DATA / "demo" / "text", lab.folder / "k")
    assert ("ours", "all", "labelling_errors") in lab.run('exposure = "k"', "learners.ours = {}")
    tokens = [int(row["tokens"]) for row in table(lab.folder / "out" / "acquisition.csv")]
    assert sum(tokens) == sum(len(said.words) for said, _ in clips[:10])


@pytest.mark.parametrize(
    ("corpus", "more", "cause"),
    [
        ('exposure = ["a.txt", "c.wav"]', "", "c.wav: no such file"),
        (TEST, "", "need exposure"),
        ('exposure = "a.txt"\ntest.targets = "w.txt"', "", "both targets and foils"),
        ('exposure = "a.txt"\ntest.pairs = [["w.txt", "f.txt"]]', "", "w.txt holds 2 items, but f.txt holds 1"),
        (
            'exposure = "a.txt"\ntest.pairs = [["f.txt", "quiet.wav"]]',
            "",
            "quiet.wav: no speech was found in this test",
        ),
        ('exposure = "quiet.wav"', "", "quiet.wav: no speech was found in it, or in any"),
        ('exposure = "quiet.wav"', 'hearing.form = "phones"', "quiet.wav: is audio"),
        ('exposure = "a.txt"', "hearing.pool = true", "cannot be a pool"),
        ('exposure = "a.txt"', "learners.batch = {}", "batch needs n_units"),
        ('exposure = "a.txt"', 'prior = { kind = "stimuli", exposure = "b.txt", utterances = 2 }', "has only 1"),
        ('exposure = "a.txt"', 'prior = { kind = "stimuli", exposure = "b.txt", seconds = 9 }', "only 1.3 s"),
        ('exposure = "a.txt"', 'prior = { kind = "stimuli", exposure = "b.txt", second = 9 }', "prior.stimuli.second"),
    ],
)
def test_faulty_stimuli_are_refused(lab, corpus, more, cause):
    lab.write({"quiet.wav": np.zeros(RATE)})
    with pytest.raises(InputError, match=cause):
        lab.run(corpus, more)


def test_a_prior_is_heard_first_and_counts_in_no_measure(lab):
    lab.write({"native.txt": "diku\n" * 20, "s.txt": "badi kuto\nbadi"})
    corpus = 'exposure = "s.txt"\nformat = "chars"'
    more = 'prior = { kind = "transcript", file = "native.txt", utterances = 3 }\nlearners.unigram = {}\n'
    means = lab.run(corpus, more + "conditions = { none.prior.utterances = 0, some = {}, timed.prior.seconds = 0.5 }")
    experiment = ["badikuto", "badi"]
    assert lab.strings() == [*experiment, *["diku"] * 3, *experiment, *["diku"] * 2, *experiment]
    assert means["unigram", "some", "units"] > means["unigram", "none", "units"] == 0
    assert means["mine", "some", "seconds"] == means["mine", "none", "seconds"] == pytest.approx(2.2)
    words = {(row["word"], row["tokens"]) for row in table(lab.folder / "out" / "acquisition.csv")}
    assert words == {("badi", "2"), ("kuto", "1")}
    lab.write({"native.txt": "dika\n" * 20})
    lab.run(corpus, more)
    assert lab.strings()[0] == "dika"


def test_after_english_phones_a_languages_letters_are_the_phones_that_they_stand_for(lab):
    more = 'hearing.form = "phones"\nprior = { kind = "strings", words = ["body"], lengths = [1], utterances = 2 }'
    lab.run('words = ["ba di"]\ntokens = 1\ntest.foils = ["di ba"]', more, kind="language")
    assert lab.strings() == ["BAADIY"] * 3 and [phones for phones, *_ in lab.tested][1] == ["D", "IY", "B", "AA"]


def test_the_recogniser_goes_on_from_the_prior_and_hears_no_more_of_it_than_the_learner(lab, clips, talk):
    lab.write({"talk.wav": talk, "x.wav": clips[5][1]})
    lab.run('exposure = ["talk.wav", "x.wav"]')
    whole, prior = lab.learned, 'prior = { kind = "stimuli", exposure = "talk.wav", rest = 0 }\n'
    lab.run('exposure = "x.wav"', prior)
    assert lab.learned == whole
    lab.run('exposure = "x.wav"', prior.replace(" }", ", seconds = 0.1 }"))
    assert len(lab.learned) == 2 and lab.learned[0][0] == whole[0][0] and lab.learned[1] != whole[-1]
