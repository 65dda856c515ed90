"""What our own kernels gain over the libraries that could replace them.

The integer products in the encoders depend on transformers' internals, and the SIMD vectors on numba's. Each is worth
keeping only while no plain version of the same accuracy comes within a fifth of its speed. As in `peers`, a row is the
work, the plain version, its seconds, ours, and the ratio.
"""

import copy
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import streamunits as su
from simulations import speech
from simulations.benchmarks.peers import Bench, in_turns, row
from streamunits.acoustic import AcousticModel
from streamunits.acoustic.scoring import Scorer, _exp
from streamunits.evaluation import PhoneErrors
from streamunits.features import Neural
from streamunits.kernels import IMPOSSIBLE, Array, kernel
from streamunits.nmf.updates import padded

_NEAR = 1.25  # a library that takes under this many times our time also has its phone error rate measured
_FAR = 3.0  # one that takes over this many times is timed on the first second only
_TILE_STATES = 48  # for each call of BLAS; 4 and 16 were slower


@dataclass(frozen=True)
class LibraryNeural(Neural):
    """The neural front end with its network run by a library. The audio is prepared just as for ours."""

    forward: Any = field(default=None, compare=False)

    def load(self) -> Any:
        """Return our encoder, with `forward` in place of its own."""
        encoder = super().load()
        layers = copy.copy(encoder.layers)
        layers.forward = self.forward
        return encoder._replace(layers=layers)


def _plain_network(front_end: Neural) -> tuple[Any, Any]:
    """Return transformers' own layers as a module, and an input of the right shape."""
    import torch

    from streamunits.features.encoders import is_whisper, load_network
    from streamunits.features.encoders.whisper import run_transformer_layers

    network = load_network(front_end.encoder, front_end.layer)[0]
    whisper, gelu = is_whisper(network), torch.nn.functional.gelu

    class Plain(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = network.encoder if whisper else network

        def forward(self, values: torch.Tensor) -> torch.Tensor:
            if not whisper:
                return self.network(values).last_hidden_state
            hidden = gelu(self.network.conv2(gelu(self.network.conv1(values))))
            return run_transformer_layers(self.network, hidden.transpose(1, 2))

    return Plain().eval(), torch.randn((1, network.config.num_mel_bins, 100) if whisper else (1, su.audio.RATE))


def _onnx_runtime(file: Path) -> Callable[[Any], Any]:
    import onnxruntime
    import torch

    options = onnxruntime.SessionOptions()  # which has every graph optimisation on
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
    return lambda values: torch.from_numpy(session.run(None, {"values": values.numpy()})[0])


def _libraries(front_end: Neural, scratch: Path) -> Iterator[tuple[str, Callable[[Any], Any]]]:
    """Yield each library's name and its way to run the network, starting with the float32 reference."""
    import onnx
    import torch
    from onnxruntime.quantization import QuantType, quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    plain, example = _plain_network(front_end)
    yield "transformers, float32", plain
    halved = copy.deepcopy(plain).bfloat16()
    yield "transformers, bfloat16", lambda values: halved(values.bfloat16()).float()

    exported, quantised = scratch / "float32.onnx", scratch / "int8.onnx"
    with _quiet():
        axes = {"values": {example.dim() - 1: "time"}}
        torch.onnx.export(plain, (example,), exported, input_names=["values"], dynamic_axes=axes, dynamo=False)
        optimize_model(str(exported), "bert", opt_level=0).save_model_to_file(str(exported))  # fuses operators
    yield "ONNX Runtime, float32", _onnx_runtime(exported)
    # Quantising the convolutions too was slower and less accurate. Signed weights are the quickest, but without VNNI
    # instructions their products overflow unless they keep to 7 bits.
    for name, weights in {"signed": {"reduce_range": True}, "unsigned": {"weight_type": QuantType.QUInt8}}.items():
        with _quiet():
            types = {"DefaultTensorType": onnx.TensorProto.FLOAT}
            quantize_dynamic(exported, quantised, ["MatMul"], per_channel=True, extra_options=types, **weights)
        yield f"ONNX Runtime, dynamic int8, {name} weights", _onnx_runtime(quantised)


@contextmanager
def _quiet() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(None):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _features(front_end: Neural, audio: Sequence[Array]) -> Array:
    return np.concatenate([front_end.analyse(samples) for samples in audio])


def _compare_errors(theirs: Sequence[PhoneErrors], ours: Sequence[PhoneErrors]) -> str:
    """Describe both phone error rates, and their difference with its 95% interval by a bootstrap over utterances."""
    draws = np.random.default_rng(0).integers(len(ours), size=(1000, len(ours)))
    low, high = np.percentile(
        [speech.error_percent(theirs[i] for i in draw) - speech.error_percent(ours[i] for i in draw) for draw in draws],
        [2.5, 97.5],
    )
    rates = f"{speech.error_percent(theirs):.1f}% against our {speech.error_percent(ours):.1f}%"
    return f"{rates}, a difference of {low:+.1f} to {high:+.1f}"


def _compare_encoders(name: str, audio: list[Array], sets: dict[str, list[speech.Clip]], scratch: Path) -> None:
    model, reference, our_errors = AcousticModel.load(name), None, {}
    ours = model.front_end

    def errors(front_end: Neural, clips: list[speech.Clip]) -> list[PhoneErrors]:
        return speech.errors_by_clip(su.Recognizer(replace(model, front_end=front_end)), clips)

    for library, forward in _libraries(ours, scratch):
        pair = (theirs := LibraryNeural(ours.encoder, ours.layer, forward=forward)), ours
        reference, heard = reference or theirs, [audio[0][: su.audio.RATE]]
        times = in_turns(*(partial(_features, own, heard) for own in pair), repeats=3)  # also loads our kernels
        if times[0] < _FAR * times[1]:
            heard = audio
            times = in_turns(*(partial(_features, own, heard) for own in pair), repeats=3)
        row(f"`{name}` features of {sum(map(len, heard)) / su.audio.RATE:.0f} s", library, *times)
        exact, *others = (_features(own, audio[:1]) for own in (reference, *pair))
        distances = [np.linalg.norm(other - exact) / np.linalg.norm(exact) for other in others]
        speech.print_row("…distance from float32's features", "{:.2%} against our {:.2%}".format(*distances))
        for corpus, clips in sets.items() if times[0] < _NEAR * times[1] else ():
            our_errors[corpus] = our_errors.get(corpus) or errors(ours, clips)
            comparison = _compare_errors(errors(theirs, clips), our_errors[corpus])
            speech.print_row(f"…phone errors on {len(clips)} of {corpus}", comparison)


def encoders(bench: Bench) -> None:
    """Compare our integer products in both shipped encoders with transformers and ONNX Runtime."""
    import torch

    torch.set_num_threads(1)
    an4, fsdd = speech.load(speech.an4(bench.data)[::12]), speech.fsdd_strings(bench.data)
    for name, strings in {"multilingual": fsdd, "neural": fsdd[::12]}.items():  # all would take `neural` many minutes
        sets = {"AN4's utterances": an4, "FSDD's strings": strings}
        _compare_encoders(name, [clip.samples for clip in an4[:8]], sets, bench.scratch)


@kernel
def _plain_mixtures(linear_form: Array, offsets: Array, expanded: Array) -> tuple[Array, Array]:
    """Return each state's highest score and its relative likelihood, as (states, frames), from (terms, frames).

    BLAS multiplies a few states at a time, so that their scores stay in the cache. The loops run along the frames,
    which numba vectorises by itself.
    """
    n_states, n_frames = len(offsets) - 1, expanded.shape[1]
    peaks, sums = np.full((n_states, n_frames), IMPOSSIBLE, np.float32), np.zeros((n_states, n_frames), np.float32)
    bounds = np.append(offsets[::_TILE_STATES], offsets[-1])
    tile = np.empty((np.diff(bounds).max(), n_frames), np.float32)
    for top in range(0, n_states, _TILE_STATES):
        bottom = min(top + _TILE_STATES, n_states)
        np.dot(linear_form[offsets[top] : offsets[bottom]], expanded, tile[: offsets[bottom] - offsets[top]])
        for state in range(top, bottom):
            peak, total = peaks[state], sums[state]
            for component in range(offsets[state] - offsets[top], offsets[state + 1] - offsets[top]):
                scores = tile[component]
                for frame in range(n_frames):
                    score, highest = scores[frame], peak[frame]
                    peak[frame] = score if score > highest else highest
            for component in range(offsets[state] - offsets[top], offsets[state + 1] - offsets[top]):
                scores = tile[component]
                for frame in range(n_frames):
                    total[frame] += _exp(scores[frame] - peak[frame])
    return peaks, sums


def _plain_log_likelihoods(scorer: Scorer, frames: Array) -> Array:
    # Padding the frames to a multiple of the vector length spares each loop a scalar remainder.
    expanded = padded(scorer.expand(frames).T)
    peaks, sums = _plain_mixtures(scorer.linear_form, scorer.offsets, expanded)
    peaks += np.log(sums, out=sums)
    return peaks.T[: len(frames)]  # a view, though ours also pays to copy it into order


def scoring(_: Bench) -> None:
    """Compare the integer scoring of `classic`'s Gaussians with a float32 product and ordinary numba loops."""
    mixtures = AcousticModel.load("classic").mixtures
    for n_frames in (120, 300):
        frames = np.random.default_rng(0).choice(mixtures.means, n_frames).astype(np.float32)
        works = [partial(way, mixtures.scorer, frames) for way in (_plain_log_likelihoods, Scorer.log_likelihoods)]
        np.testing.assert_allclose(*(work() for work in works), rtol=0.01, atol=0.5)
        row(
            f"Scoring {n_frames} frames, `classic`",
            "BLAS in float32, and ordinary numba",
            *in_turns(*works, repeats=40),
        )


BENCHMARKS = {work.__name__: work for work in (encoders, scoring)}
