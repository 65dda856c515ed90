from dataclasses import replace

import numpy as np
import pytest

import streamunits as su
from streamunits.acoustic import AcousticModel
from streamunits.features import Neural
from tests.test_recognizer import error_rate, fingerprint

pytestmark = pytest.mark.extras

torch = pytest.importorskip("torch", reason="the neural extra is not installed")
transformers = pytest.importorskip("transformers", reason="the neural extra is not installed")


@pytest.fixture(scope="module", params=["Wav2Vec2", "Wav2Vec2 large", "Hubert", "WavLM"])
def tiny(request, tmp_path_factory):
    torch.manual_seed(0)
    family, _, large = request.param.partition(" ")
    config = getattr(transformers, f"{family}Config")(
        hidden_size=32, num_hidden_layers=3, num_attention_heads=2, intermediate_size=37, conv_dim=[19] * 7,
        do_stable_layer_norm=bool(large), conv_bias=bool(large), feat_extract_norm="layer" if large else "group",
    )  # fmt: skip
    network, folder = transformers.AutoModel.from_config(config).eval(), tmp_path_factory.mktemp("encoder")
    for parameter in network.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    network.save_pretrained(folder)
    return network, str(folder)


def test_features_are_the_chosen_layer_of_an_encoder_in_a_folder(tiny, clips):
    (network, folder), samples = tiny, clips[0][1]
    padded = np.pad((samples - samples.mean()) / samples.std(), (200, 520))
    with torch.no_grad():
        layer = network(torch.from_numpy(padded)[None], output_hidden_states=True).hidden_states[2][0].numpy()
    centres = (np.arange(len(samples) // 160) + 0.5) / 100
    expected = np.column_stack([np.interp(centres, np.arange(len(layer)) / 50, column) for column in layer.T])
    assert np.linalg.norm(Neural(folder, 2).analyse(samples) - expected) < 0.001 * np.linalg.norm(expected)


def test_the_wrong_encoder_gets_a_clear_error(tiny, talk, tmp_path):
    for encoder, cause in [(tiny[1], "layer"), (str(tmp_path), "cannot be loaded")]:
        with pytest.raises(su.InputError, match=cause):
            su.Recognizer("neural", encoder=encoder)


@pytest.mark.parametrize("pinned", [True, False])
def test_only_the_encoder_that_the_model_was_trained_on_is_taken(tiny, tmp_path, pinned):
    (_, folder), shipped = tiny, AcousticModel.load("neural")
    replace(shipped, front_end=Neural(folder, 2).pinned() if pinned else Neural(folder, 2)).save(tmp_path / "model")
    network = transformers.AutoModel.from_pretrained(folder)
    network.half().save_pretrained(tmp_path / "copy")
    transformers.AutoModel.from_config(network.config).save_pretrained(tmp_path / "other")
    su.Recognizer(tmp_path / "model", encoder=str(tmp_path / "copy"))
    with pytest.raises(su.InputError, match="trained on"):
        su.Recognizer(tmp_path / "model", encoder=str(tmp_path / "other"))
    with pytest.raises(su.InputError, match="trained on"):
        su.Recognizer(replace(shipped, front_end=Neural(layer=2)), encoder=folder)


def test_the_shipped_model_knows_its_own_encoder():
    su.Recognizer("neural", encoder=Neural().encoder)


def test_the_shipped_model_beats_classic_whatever_the_chunks(clips, talk):
    assert error_rate(su.Recognizer("neural"), clips[:12]) < 0.7 * error_rate(su.Recognizer("classic"), clips[:12])
    whole, chunked = (fingerprint(su.Recognizer("neural").stream(audio)) for audio in (talk, np.array_split(talk, 99)))
    assert whole == chunked


def test_features_are_the_same_on_any_number_of_threads(tiny, clips):
    before, features = torch.get_num_threads(), []
    for n_threads in (1, 3):
        torch.set_num_threads(n_threads)
        features.append(Neural(tiny[1], 2).analyse(clips[0][1]))
        assert torch.get_num_threads() == n_threads
    torch.set_num_threads(before)
    np.testing.assert_array_equal(*features)


def test_whisper_features_are_its_own_layer_on_audio_of_any_length(tmp_path, talk):
    torch.manual_seed(0)
    sizes = {"d_model": 32, "encoder_layers": 3, "encoder_ffn_dim": 37, "decoder_layers": 1, "decoder_ffn_dim": 8}
    heads = {"encoder_attention_heads": 2, "decoder_attention_heads": 2}
    network = transformers.WhisperModel(transformers.WhisperConfig(**sizes, **heads)).eval()
    for parameter in network.encoder.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    network.save_pretrained(tmp_path)
    front_end, samples = Neural(str(tmp_path), 2), talk[:40_000]
    # Whisper itself takes only the length that its table of positions has: here, the piece and half a second.
    network.config.max_source_positions = 150
    network.encoder.embed_positions = torch.nn.Embedding.from_pretrained(network.encoder.embed_positions.weight[:150])
    standard = 0.05 * (samples - samples.mean()) / samples.std()
    spectra = transformers.WhisperFeatureExtractor(chunk_length=3)(standard, sampling_rate=16_000, return_tensors="pt")
    with torch.no_grad():
        layer = network.encoder(spectra.input_features, output_hidden_states=True).hidden_states[2][0].numpy()
    layer = (layer - layer.mean(axis=1, keepdims=True)) / layer.std(axis=1, keepdims=True)
    expected = np.column_stack([np.interp((np.arange(250) + 0.5) / 2, np.arange(150), column) for column in layer.T])
    for gain in (1, 1e-3):
        assert np.linalg.norm(front_end.analyse(gain * samples) - expected) < 0.002 * np.linalg.norm(expected)
    for length in (160, 320_000, 320_159, 700_001):
        assert front_end.analyse(np.resize(talk, length)).shape == (length // 160, 32)


def test_the_multilingual_model_beats_classic_and_knows_its_encoder(clips):
    assert error_rate(su.Recognizer("multilingual"), clips[:12]) < error_rate(su.Recognizer("classic"), clips[:12])
    with pytest.raises(su.InputError, match="trained on"):
        su.Recognizer("multilingual", encoder=Neural().encoder)
