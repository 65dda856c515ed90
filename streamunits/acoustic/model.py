"""A trained acoustic model and its file."""

import json
import zipfile
import zlib
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from streamunits.acoustic.mixtures import Mixtures
from streamunits.acoustic.precision import STRUCTURES
from streamunits.acoustic.shipped import NAIVE, SHIPPED
from streamunits.acoustic.topology import Topology
from streamunits.errors import InputError
from streamunits.features import FrontEnd, Normaliser, front_end_named
from streamunits.files import replacing, sha256
from streamunits.kernels import Array

FORMAT_VERSION = 2  # version 1 has no `step` among the settings of its front end


@dataclass(frozen=True)
class AcousticModel:
    """A GMM-HMM phone model, with its front end, decoding scales and adaptation prior. It holds no words."""

    front_end: FrontEnd
    typical: Normaliser  # the feature mean and variance from which each new speaker's normalisation starts
    projection: Array  # from spliced frames to the d features
    topology: Topology
    mixtures: Mixtures
    variance_floor: Array  # (d, d)
    acoustic_scale: float
    language_scale: float  # the weight of the phone unigram's log probabilities
    voice_directions: Array  # (directions, d, d + 1): the basis of the speakers' CMLLR transforms
    voice_spreads: Array  # (directions,): the prior variance of the weight of each basis matrix

    def features(self, analysis: Array, normaliser: Normaliser) -> Array:
        """Turn the front end's analysis of a piece into (frames, d) features."""
        spliced = self.front_end.splice(self.front_end.normalise(analysis, normaliser))
        if spliced.shape[1] != len(self.projection):
            raise InputError(f"the model takes {len(self.projection)} values a frame, not {spliced.shape[1]}")
        return spliced @ self.projection

    def save(self, path: str | PathLike[str]) -> None:
        """Write a NumPy archive that loads without pickle. An existing file is replaced atomically."""
        topology, mixtures = self.topology, self.mixtures
        with replacing(Path(path)) as file:
            np.savez_compressed(
                file,
                format_version=FORMAT_VERSION,
                front_end=json.dumps({"name": self.front_end.name, **asdict(self.front_end)}),
                typical_mean=self.typical.mean,
                typical_variance=self.typical.variance,
                projection=self.projection,
                phones=topology.phones,
                states=topology.states,
                boundary=topology.boundary,
                log_stay=topology.log_stay,
                log_unigram=topology.log_unigram,
                offsets=mixtures.offsets,
                log_weights=mixtures.log_weights,
                means=mixtures.means.astype(np.float32),
                structure=mixtures.precision.name,
                basis=mixtures.precision.basis,
                coefficients=mixtures.precision.coefficients.astype(np.float32),
                n_nuisance=mixtures.precision.n_nuisance,
                variance_floor=self.variance_floor,
                acoustic_scale=self.acoustic_scale,
                language_scale=self.language_scale,
                voice_directions=self.voice_directions.astype(np.float32),
                voice_spreads=self.voice_spreads,
            )

    @staticmethod
    def locate(name: str | PathLike[str]) -> Path:
        """Return the file behind a shipped model's name or a path."""
        return SHIPPED.get(str(name), Path(name))

    @classmethod
    def digest(cls, name: str | PathLike[str]) -> str:
        """Return the model's identity: the SHA-256 of its file, or "naive" for the model that has no file."""
        return NAIVE if name == NAIVE else sha256(cls.locate(name))

    @classmethod
    def load(cls, name: str | PathLike[str] = "classic") -> "AcousticModel":
        """Open a shipped model by name, or a file written by `streamunits train`."""
        if name == NAIVE:
            raise InputError("naive has no file, since it learns as it listens; give its name to a Recognizer")
        try:
            with cls.locate(name).open("rb") as file:
                saved = dict(np.lib.npyio.NpzFile(file))
            version = int(saved["format_version"])
            if version <= FORMAT_VERSION:
                return cls._from_arrays(saved)
        except OSError as error:
            raise InputError(
                f"{name}: {error.strerror}; a model is classic, neural, multilingual, naive or a trained file"
            ) from error
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError) as error:
            raise InputError(f"{name}: not a streamunits model, or a damaged one") from error
        raise InputError(f"{name}: model format {version} needs a newer streamunits")

    @classmethod
    def _from_arrays(cls, saved: dict[str, Array]) -> "AcousticModel":
        structure = STRUCTURES[str(saved["structure"])]
        front_end = front_end_named(**json.loads(str(saved["front_end"])))
        precision = structure(saved["basis"], saved["coefficients"].astype(float), int(saved["n_nuisance"]))
        return cls(
            front_end,
            Normaliser(saved["typical_mean"], saved["typical_variance"]),
            saved["projection"],
            Topology(
                tuple(saved["phones"].tolist()),
                saved["states"],
                int(saved["boundary"]),
                saved["log_stay"],
                saved["log_unigram"],
                front_end.step,
            ),
            Mixtures(saved["offsets"], saved["log_weights"], saved["means"].astype(float), precision),
            saved["variance_floor"],
            float(saved["acoustic_scale"]),
            float(saved["language_scale"]),
            saved["voice_directions"],
            saved["voice_spreads"],
        )
