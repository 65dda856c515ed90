import json
import zipfile

import numpy as np
import pytest

import streamunits as su
from streamunits import runs, state
from streamunits.studies import presentation  # noqa: F401
from tests import ROOT


def test_values_come_back_as_they_were(tmp_path):
    rng, shared = np.random.default_rng(1), su.Lattice.from_phones(["ʃ", "u"])
    value = {
        (1, "a"): [None, True, 2**100, float("inf"), {3}],
        "array": np.eye(2, dtype=np.float32)[::-1],
        "n": np.int32(3),
        "table": np.array([(1, [0.5, 2])], np.dtype([("a", "i2"), ("b", "f8", 2)], align=True)),
    }
    state.save([value, rng, shared, shared], tmp_path / "saved")
    loaded, generator, first, second = state.load(tmp_path / "saved")
    np.testing.assert_equal(loaded, value)
    assert loaded["array"].dtype == np.float32 and loaded["array"].flags.writeable and type(loaded["n"]) is np.int32
    assert generator.random() == rng.random() and first.best_path() == second.best_path() == ["ʃ", "u"]


def test_rows_of_zeros_take_no_room(tmp_path):
    array, table = np.zeros((5000, 40), np.float32), np.zeros(5000, np.dtype([("a", "i2"), ("b", "f8")], align=True))
    array[[3, 4999], 7], array[9, 0], table["b"][::500] = 1.5, -0.0, 2.0
    state.save([array, table], tmp_path / "saved", compress=False)
    loaded = state.load(tmp_path / "saved")
    assert loaded[0].tobytes() == array.tobytes() and loaded[1].dtype == table.dtype and (loaded[1] == table).all()
    assert (tmp_path / "saved").stat().st_size < 4000


def test_symmetric_matrices_take_half_the_room_and_others_are_kept_whole(tmp_path):
    uneven = np.random.default_rng(0).normal(size=(10, 41, 41))
    for matrices, share in ((uneven + uneven.swapaxes(1, 2), 0.52), (uneven, 1.0)):
        state.save(matrices, tmp_path / "saved", compress=False)
        assert np.array_equal(state.load(tmp_path / "saved"), matrices)
        assert (tmp_path / "saved").stat().st_size == pytest.approx(share * matrices.nbytes, rel=0.02)


def test_a_run_of_one_utterance_saves_nothing_that_the_model_file_has(tmp_path, synthetic):
    runs.learn(runs.Listener([synthetic[0].path]), su.Learner(), tmp_path)
    assert (tmp_path / "state.zip").stat().st_size < 700_000


def test_any_damage_is_reported(tmp_path):
    learner, path, rng = su.Learner(), tmp_path / "learner.zip", np.random.default_rng(0)
    learner.learn_one(su.Lattice.from_phones("abcabc"))
    learner.save(path)
    whole = path.read_bytes()
    for place in rng.integers(len(whole), size=40):
        for broken in (whole[:place], whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :]):
            path.write_bytes(broken)
            try:
                su.Learner.load(path).save(path)
            except su.InputError as error:
                assert "damaged" in str(error)
            else:  # the byte was one that zip does not use
                assert path.read_bytes() == whole


@pytest.mark.parametrize(
    ("tree", "cause"),
    [
        ({"format_version": 99}, "needs a newer"),
        ({"format_version": 1, "value": ["object", "subprocess", "Popen", ["dict"]]}, "not saved by"),
        ({"format_version": 1, "value": ["object", "streamunits.files", "Path", ["dict"]]}, "not saved by"),
        ({"format_version": 1, "value": ["array", "O", [1], 0]}, "not saved by"),
        ({"format_version": 2, "layouts": [], "value": {"record": "os.system", "fields": {}}}, "not saved by"),
        ({"format_version": 1, "value": 3}, "does not hold a learner"),
    ],
)
def test_other_formats_and_other_classes_are_refused(tmp_path, tree, cause):
    with zipfile.ZipFile(tmp_path / "file", "w") as archive:
        archive.writestr("state.json", json.dumps(tree))
        archive.writestr("arrays.bin", bytes(8))
    with pytest.raises(su.InputError, match=cause):
        su.Learner.load(tmp_path / "file")


def test_a_small_file_that_unpacks_to_a_great_size_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "file", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("state.json", json.dumps({"format_version": 2, "layouts": [], "value": 0}))
        with archive.open("arrays.bin", "w") as member:
            member.writelines(bytes(10**6) for _ in range(260))
    with pytest.raises(su.InputError, match="unpacks to 260 MB"):
        su.Learner.load(tmp_path / "file")


def test_the_manual_lists_every_record_with_its_fields_and_none_is_private():
    manual = (ROOT / "docs" / "saved-state.md").read_text("utf-8")
    for name, schema in state.SCHEMAS.items():
        assert f"| `{name}` | {', '.join(schema.attributes)} |" in manual
        assert not any(field.startswith("_") for field in schema.attributes)


def test_a_run_names_no_module_or_private_attribute(tmp_path, synthetic):
    runs.learn(runs.Listener([utterance.path for utterance in synthetic[:3]]), su.Learner(), tmp_path)
    with zipfile.ZipFile(tmp_path / "state.zip") as archive:
        text = archive.read("state.json").decode()
    assert '"voices"' in text and "streamunits." not in text and '"_' not in text.replace('"_"', "")
