"""Large files are read a part at a time, in little memory, and with the same result as if they were read whole."""

import gzip
import pickle
import tempfile
import tracemalloc
import weakref

import numpy as np
import pytest

from streamunits.corpora import Skipped, read_input
from streamunits.formats import posteriors, stored
from streamunits.formats.slf import from_slf

# For each format: a number of utterances that fills a few blocks, and the text of one.
UTTERANCES = {
    "a.txt": (600, "DH AH K AE T S AE T AA N DH AH M AE T\n"),
    "a.cha": (400, "*MOT:\ta cat .\n%pho:\ta kat\n"),
    "a.lat": (250, "u\n" + "".join(f"{n} {n + 1} a 0,0,{'1_' * 50}1\n" for n in range(8)) + "8\n\n"),
}


def peak_bytes(work, *arguments):
    tracemalloc.start()
    try:
        work(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def count(path):
    return sum(not isinstance(item, Skipped) for item in read_input(path))


def arrays(lattices):
    return [
        (one.phones, *(a.tolist() for a in (one.node_seconds, one.sources, one.targets, one.labels)))
        for one in lattices
    ]


def chain_slf(n_nodes):
    """Return the lines of a lattice with four links from each node to the next."""
    links = (f"J={j} S={j // 4} E={j // 4 + 1} W={'abcd'[j % 4]} a=-{j % 7}" for j in range(4 * n_nodes - 4))
    return [f"N={n_nodes} L={4 * n_nodes - 4}", *(f"I={n} t={n / 100}" for n in range(n_nodes)), *links]


@pytest.mark.parametrize("name", UTTERANCES)
def test_memory_hardly_grows_with_the_number_of_utterances(tmp_path, name):
    (n, text), peaks = UTTERANCES[name], []
    for times in (1, 5):
        (folder := tmp_path / str(times)).mkdir()
        (folder / name).write_text(text * n * times)
        assert count(folder / name) == n * times
        peaks.append(peak_bytes(count, folder))
    assert peaks[1] - peaks[0] < 50 * 4 * n


def test_a_large_htk_lattice_costs_a_few_times_its_arrays(tmp_path):
    (tmp_path / "a.slf").write_text("\n".join(chain_slf(2000)))
    [utterance] = read_input(tmp_path / "a.slf")
    assert len(utterance.lattices()[0].labels) == 7996
    assert peak_bytes(utterance.lattices) < 150 * 7996  # the lattice itself takes 22 bytes for each arc


def test_htk_lines_read_together_are_read_as_they_are_one_by_one():
    lines = chain_slf(30)
    lines[40], lines[50] = lines[40] + " # a comment", lines[50].replace("W=d", 'W="e"') + " l=-1"
    lines[60], lines[61] = lines[60].replace("S=", "START=00"), "\t" + lines[61].replace(" ", "\t")
    together, apart = from_slf(["\n".join(lines[:70]), "\n".join(lines[70:])]), from_slf(lines)
    assert arrays([together]) == arrays([apart]) and together.log_weights.tolist() == apart.log_weights.tolist()
    lines[90] = lines[90].replace("a=-", "a=x")
    with pytest.raises(ValueError, match="line 91: a=x"):
        from_slf(["\n".join(lines[:70]), "\n".join(lines[70:])])


def test_posteriors_take_memory_for_their_lattices_and_not_for_their_frames(tmp_path):
    (tmp_path / "tokens.txt").write_text("\n".join(f"p{n}" for n in range(40)))
    peaks = []
    for n_frames in (6000, 30_000):
        np.save(tmp_path / "a.npy", np.eye(40, dtype=np.float32)[np.arange(n_frames) // 20 % 40])
        [utterance] = read_input(tmp_path / "a.npy")
        assert sum(len(piece.labels) for piece in utterance.lattices()) == n_frames // 20
        peaks.append(peak_bytes(utterance.lattices))
    assert peaks[1] - peaks[0] < 24_000 * 160 / 5


@pytest.mark.parametrize("first", ["sil", "<blank>"])
def test_posteriors_in_chunks_give_what_they_give_whole(monkeypatch, first):
    rng, labels = np.random.default_rng(0), [first, "a", "b", "AH0", "AH1"]
    said = np.repeat(rng.integers(5, size=600), rng.choice([1, 4, 9, 45], 600))
    frames = 0.6 * rng.dirichlet(np.full(5, 0.3), len(said)) + 0.4 * np.eye(5)[said]
    whole = posteriors.from_posteriors(frames.view, labels, 0.01)
    monkeypatch.setattr(posteriors, "_CHUNK_VALUES", 5 * 37)
    monkeypatch.setattr(posteriors, "_POSITIONS_AT_ONCE", 160)
    chunked = posteriors.from_posteriors(frames.view, labels, 0.01)
    assert arrays(chunked) == arrays(whole) and len(whole) > 5
    for ours, theirs in zip(chunked, whole, strict=True):
        np.testing.assert_allclose(ours.log_weights, theirs.log_weights, atol=1e-5)
    frames[100] = 1
    with pytest.raises(ValueError, match="frame 100 "):
        posteriors.from_posteriors(frames.view, labels, 0.01)


@pytest.fixture
def long_transcript(tmp_path):
    """A gzipped file of several blocks, and the id and phones of each of its utterances."""
    lines = [" ".join(str(n)) + " a" * 20 if n % 7 else "" for n in range(1, 700)]
    (path := tmp_path / "t.gz").write_bytes(gzip.compress("\r\n".join(lines).encode()))
    return path, [(f"t-{n}", tuple(line.split())) for n, line in enumerate(lines, 1) if line]


def test_a_listing_serves_as_a_list_even_after_its_file_has_gone(long_transcript):
    path, expected = long_transcript
    listing = read_input(path, "phones")
    path.unlink()
    assert len(listing) == len(expected) and [(said.id, said.phones) for said in listing] == expected
    plain = list(listing)
    assert [listing[n] for n in range(-len(plain), len(plain))] == plain * 2
    for part in (slice(30), slice(150, 450, 7), slice(None, None, -1), slice(900, None)):
        assert listing[part] == plain[part]
    assert listing == plain == pickle.loads(pickle.dumps(listing)) and listing != plain[::-1]
    assert listing + plain[:1] == [*plain, plain[0]] and plain[:1] + listing == [plain[0], *plain]
    with pytest.raises(IndexError):
        listing[len(plain)]


def test_a_transcript_is_read_where_no_temporary_file_can_be_made(long_transcript, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    monkeypatch.setattr(stored, "_scratch_files", weakref.WeakValueDictionary())
    assert [(said.id, said.phones) for said in read_input(long_transcript[0], "phones")] == long_transcript[1]


@pytest.mark.parametrize("name", UTTERANCES)
def test_damage_at_the_end_of_a_long_file_is_reported_before_any_of_it_is_heard(tmp_path, name):
    n, text = UTTERANCES[name]
    (tmp_path / name).write_bytes(text.encode() * 4 * n + b"\xff\n")
    [skipped] = read_input(tmp_path / name)
    assert "not UTF-8" in skipped.reason


def test_a_mark_on_the_last_line_decides_how_the_first_is_read(tmp_path):
    (tmp_path / "a.txt").write_text("ba: di\n" * 3000 + "\u02c8\u0283a\n", "utf-8")
    first = read_input(tmp_path / "a.txt", "chars")[0]
    assert (first.phones, first.stress) == (("b", "a:", "d", "i"), (0, 0, 0, 0))
