import math
import random
from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest

from streamunits import Lattice
from streamunits.baselines import (
    BatchRecipe,
    DiBS,
    GapEncoder,
    MiniBatchNMF,
    Parser,
    Puddle,
    TransitionalProbability,
    Unigram,
)
from streamunits.errors import InputError
from streamunits.evaluation import SegmentationScores
from streamunits.lattice import count_vector, window_counts
from streamunits.nmf import factorize
from streamunits.studies import run_study
from tests.studies.test_experiments import INFANTS, material

WORDS = ["golabu", "tipedz", "mhk", "rynwx", "sfvc"]  # no two share a phone
SEGMENTERS = {
    "transitional_probability": TransitionalProbability,
    "parser": lambda: Parser(decay=0.005),
    "unigram": Unigram,
    "puddle": Puddle,
    "dibs": DiBS,
}


def taught(learner, lines):
    for line in lines:
        learner.learn_one(Lattice.from_phones(line))
    return learner


def cut(learner, line):
    return " ".join("".join(word.phones) for word in learner.segment(Lattice.from_phones(line)))


def score(learner, line):
    return math.exp(learner.familiarity(Lattice.from_phones(line)))


def sentences(count, shortest=1, longest=4):
    rng = random.Random(0)
    return ["".join(rng.choices(WORDS, k=rng.randint(shortest, longest))) for _ in range(count)]


class TestPuddle:
    def test_a_known_word_is_cut_out_only_between_a_known_ending_and_a_known_beginning(self):
        learner = taught(Puddle(), ["kitty", "what", "isit"])
        assert cut(learner, "thatkittyishere") == "that kitty ishere"
        assert cut(learner, "thekittyishere") == "thekittyishere"  # no word has ended in "he"
        assert cut(learner, "thatkittywas") == "thatkittywas"  # nor begun with "wa"

    def test_what_is_left_over_becomes_a_word(self):
        learner = taught(Puddle(smoothing=0.5), ["kitty", "what", "thatkitty"])
        assert [score(learner, word) for word in ("kitty", "that", "thatkitty")] == pytest.approx([2.5, 1.5, 0.5])

    def test_the_most_frequent_word_wins_or_else_the_longest(self):
        lines = ["uhoh", "uh", "uh", "oh"]
        assert cut(taught(Puddle(), lines), "uhoh") == "uh oh"
        assert cut(taught(Puddle(longest=True), lines), "uhoh") == "uhoh"

    def test_a_wider_window_asks_for_more(self):
        assert cut(taught(Puddle(window=3), ["kitty", "what"]), "thatkitty") == "that kitty"
        assert cut(taught(Puddle(window=3), ["kitty", "what"]), "catkitty") == "catkitty"

    @pytest.mark.parametrize("line", ["stcat", "catst"])
    def test_with_nuclei_nothing_is_left_without_one(self, line):
        lines = ["cat", "stop", "best"]
        assert sorted(cut(taught(Puddle(), lines), line).split()) == ["cat", "st"]
        assert cut(taught(Puddle(nuclei=list("aeo")), lines), line) == line


class TestDiBS:
    LINES = ("abab", "ab", "ba")

    def test_the_chance_of_a_boundary_by_hand(self):
        # Of 3 phrases, 2 end in b and 2 begin with a. Of 5 diphones, 2 are "ba" and 3 are "ab".
        learner = taught(DiBS(boundary_rate=0.3, smoothing=1e-12), self.LINES)
        assert 1 - score(learner, "ba") == pytest.approx(2 / 3 * 0.3 * 2 / 3 / (2 / 5))
        assert 1 - score(learner, "ab") == pytest.approx(1 / 3 * 0.3 * 1 / 3 / (3 / 5))

    @pytest.mark.parametrize(("rate", "words"), [(0.44, "abab"), (0.46, "ab ab")])
    def test_it_cuts_where_that_passes_a_half(self, rate, words):
        assert cut(taught(DiBS(rate), self.LINES), "abab") == words

    def test_it_cuts_a_new_diphone_but_not_before_it_has_heard_any(self):
        assert (cut(DiBS(), "abb"), cut(taught(DiBS(), self.LINES), "abb")) == ("abb", "ab b")


@pytest.mark.parametrize("nuclei", [None, ["a"]])
def test_the_unigram_search_equals_enumeration(nuclei):
    rng, learner, words = random.Random(1), Unigram(nuclei), Counter()

    def log_probability(word, line):
        phones, total = Counter("#".join([*words, ""])), len(words) + words.total() + 1
        chance = {phone: (phones[phone] + 1) / (phones.total() + len({*phones, *line, "#"})) for phone in line + "#"}
        new = (len(words) + 1) * math.prod(map(chance.get, word + "#")) / (1 - chance["#"])
        return math.log((words[word] or new) / total) - 1000 * bool(nuclei and "a" not in word)

    for _ in range(150):
        line = "".join(rng.choices("aabcd", k=rng.randint(1, 8)))
        best = max(
            sum(log_probability(line[start:end], line) for start, end in pairwise([0, *inner, len(line)]))
            for size in range(len(line))
            for inner in combinations(range(1, len(line)), size)
        )
        found = cut(learner, line).split()
        assert learner.familiarity(Lattice.from_phones(line)) == pytest.approx(best)
        assert sum(log_probability(word, line) for word in found) == pytest.approx(best)
        words.update(found)
        taught(learner, [line])


@pytest.mark.parametrize(("decay", "interference"), [(0.05, 0.005), (0.004, 0.002)])
def test_parser_equals_a_plain_one(decay, interference):
    rng, weights, lines = random.Random(0), {}, sentences(200)
    for rest in lines:
        while rest:
            chunks = []
            for _ in range(rng.randint(1, 3)):
                known = [chunk for chunk in weights if weights[chunk] >= 1 and len(chunk) <= 12]
                if rest:
                    chunks.append(max([rest[0], *filter(rest.startswith, known)], key=len))
                    rest = rest.removeprefix(chunks[-1])
            percept = "".join(chunks)
            for chunk in weights:
                overlaps = chunk not in (percept, *chunks) and bool({*chunk} & {*percept})
                weights[chunk] = weights[chunk] - decay - overlaps * interference
            weights = {chunk: weight for chunk, weight in weights.items() if weight > 0}
            for chunk in chunks if len(chunks) > 1 else ():
                if chunk in weights:
                    weights[chunk] += 0.5
            weights[percept] = weights.get(percept, 0.5) + 0.5
    learner = taught(Parser(decay=decay, interference=interference), lines)
    assert {chunk: score(learner, chunk) - 0.1 for chunk in weights} == pytest.approx(weights)
    assert {"".join(unit.phones) for unit in learner.units()} == {
        chunk for chunk in weights if weights[chunk] >= 1 and len(chunk) <= 12
    }


def test_parser_never_gives_a_forgotten_chunks_number_to_another():
    learner, names = Parser(), {}
    for line in sentences(50):
        units = taught(learner, [line]).units()
        assert all(names.setdefault(unit.number, unit.phones) == unit.phones for unit in units)
    assert len(names) > 2 * len(units)


def test_an_utterance_is_segmented_anew_once_it_has_been_learned_from():
    learner = taught(DiBS(), ["ab"])
    assert [cut(learner, "xy"), cut(taught(learner, ["xy"]), "xy")] == ["x y", "xy"]


def test_a_lexicon_by_hand():
    learner = taught(Puddle(), ["no", "mama", "dog", "no", "mama", "no"])
    assert [(unit.number, unit.phones, unit.weight, unit.features) for unit in learner.units()] == [
        (1, tuple("mama"), 14 / 23, {"m": 2 / 7, "a": 2 / 7, "m a": 2 / 7, "a m": 1 / 7}),
        (0, tuple("no"), 9 / 23, {"n": 1 / 3, "o": 1 / 3, "n o": 1 / 3}),
    ]
    assert [word.unit for word in learner.segment(Lattice.from_phones("nodogmama"))] == [0, None, 1]
    assert len(taught(Puddle(least_count=1), ["no", "dog"]).units()) == 2


@pytest.mark.parametrize("make", SEGMENTERS.values(), ids=SEGMENTERS)
class TestEverySegmenter:
    def test_its_units_are_the_words_that_it_segments_into(self, make):
        learner = taught(make(), sentences(300))
        units = {"".join(unit.phones): unit for unit in learner.units()}
        assert units.keys() >= {*WORDS}
        assert len({unit.number for unit in units.values()}) == len(units)
        weights = [unit.weight for unit in units.values()]
        assert weights == sorted(weights, reverse=True) and sum(weights) == pytest.approx(1)
        for unit in units.values():
            counts = count_vector(Lattice.from_phones(unit.phones))
            assert unit.features == pytest.approx({key: n / sum(counts.values()) for key, n in counts.items()})
        for word in learner.segment(Lattice.from_phones("".join(WORDS) + "jq")):
            assert word.unit == getattr(units.get("".join(word.phones)), "number", None)

    def test_segmenting_teaches_it_nothing_and_a_number_keeps_its_word(self, make):
        lines, asked, names = sentences(100), make(), {}
        for place, line in enumerate(lines):
            cut(asked, lines[place - place % 2])
            taught(asked, [line])
            assert all(names.setdefault(unit.number, unit.phones) == unit.phones for unit in asked.units())
        assert asked.units() == taught(make(), lines).units()

    def test_a_pause_parts_words_and_silence_alone_has_none(self, make):
        learner = taught(make(), [["SIL"]])
        assert learner.units() == learner.segment(Lattice.from_phones(["SIL"])) == []
        words = learner.segment(Lattice.from_phones(["SIL", "a", "SIL", "b"]))
        assert words == [(("a",), None, 0.1, 0.2), (("b",), None, 0.3, 0.4)]

    def test_a_long_line_keeps_all_its_phones(self, make):
        learner, line = taught(make(), sentences(100)), "".join(sentences(600))
        assert "".join(phone for word in learner.segment(Lattice.from_phones(line)) for phone in word.phones) == line


def test_a_study_labels_the_segmenters_units(tmp_path):
    rng = random.Random(0)
    lines = (" ".join(rng.choices(WORDS, k=rng.randint(1, 4))) for _ in range(300))
    (tmp_path / "corpus.txt").write_text("\n".join(lines))
    (tmp_path / "study.toml").write_text(
        "trials = 1\ncorpus = { kind = 'transcript', file = 'corpus.txt' }\nhearing.form = 'phones'\n"
        "learners = { puddle = {}, dibs = {}, unigram = {} }"
    )
    summary = run_study(tmp_path / "study.toml", tmp_path / "out", tmp_path, report=False)
    found = {row.learner: row.mean for row in summary if row.metric == "words_found"}
    assert found == {"puddle": 100, "dibs": 100, "unigram": 100}


@pytest.mark.parametrize(("kind", "least"), [(Unigram, 0.68), (Puddle, 0.66), (DiBS, 0.49)])
def test_token_f_on_the_brent_corpus(corpora, kind, least):
    learner, scores = kind(), SegmentationScores()
    for words in map(str.split, (corpora / "brent" / "br-phono.txt").read_text().splitlines()):
        scores.add(cut(learner, "".join(words)).split(), words)
        taught(learner, ["".join(words)])
    assert scores.values()["token_fscore"] > least


class TestWindows:
    @pytest.mark.parametrize("window", [0, 6])
    def test_the_batch_recipe_factorises_the_windows_or_by_default_whole_vectors(self, window):
        lines = sentences(20, 3, 6)
        lattices = list(map(Lattice.from_phones, lines))
        rows = [row for own in lattices for row in window_counts(own, window, least=0.01)]
        assert len(rows) > 3 * len(lines) if window else rows == list(map(count_vector, lattices))
        keys = list(dict.fromkeys(key for row in rows for key in row))
        fit = factorize(np.array([[row.get(key, 0) for key in keys] for row in rows]), 3, leaps=False)
        learner = taught(BatchRecipe(3, window=window) if window else BatchRecipe(3), lines)
        learner.units()
        assert learner.divergence == pytest.approx(fit.divergence / len(lines), rel=1e-4)

    @pytest.mark.parametrize("kind", [BatchRecipe, MiniBatchNMF, GapEncoder])
    def test_they_part_words_that_every_utterance_has(self, kind):
        rng = random.Random(0)
        lines = ["".join(rng.sample(WORDS, len(WORDS))) for _ in range(96)]
        found = [
            len({"".join(unit.phones) for unit in taught(kind(5, window=window), lines).units()} & {*WORDS})
            for window in (0, 4)
        ]
        assert found[0] <= 1 and found[1] >= 3, found


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (Puddle, {"window": 0}),
        (Puddle, {"smoothing": 0}),
        (DiBS, {"boundary_rate": 1}),
        (Unigram, {"least_count": 0}),
        (Parser, {"threshold": 0}),
        (BatchRecipe, {"window": -1, "n_units": 2}),
        (GapEncoder, {"window": -1, "n_units": 2}),
    ],
)
def test_a_bad_setting_is_refused_by_name(kind, settings):
    with pytest.raises(InputError, match=f"^{next(iter(settings))} must be"):
        kind(**settings)


def test_transitional_probabilities_by_hand():
    forward, backward = (TransitionalProbability(way, 1e-9, vowels=["a"]) for way in (False, True))
    for learner in (forward, backward):
        for line in ("bada", "baka", "baka", "taka"):
            learner.learn_one(Lattice.from_phones(line))
    scores = [math.exp(learner.familiarity(Lattice.from_phones("bada"))) for learner in (forward, backward)]
    assert scores == pytest.approx([1 / 3, 1])


def test_the_unigram_segmenter_by_hand():
    learner = Unigram()
    for line in ("dog", "dog", "thedog"):
        learner.learn_one(Lattice.from_phones(line))
    assert math.exp(learner.familiarity(Lattice.from_phones("dogthe"))) == pytest.approx(3 / 7 * 1 / 7)


@pytest.mark.parametrize("kind", [TransitionalProbability, Parser])
def test_the_baselines_segment_the_infants_language(kind):
    learner = kind(vowels=list("aiou"))
    learner.learn_one(Lattice.from_phones(material(words=INFANTS, tokens=900).said[0].phones))
    # It never heard a word follow itself, so it cannot have made a chunk of that.
    words = learner.segment(Lattice.from_phones("golabu" * 3))
    assert [("".join(word.phones), word.start) for word in words] == [("golabu", 0), ("golabu", 0.6), ("golabu", 1.2)]
