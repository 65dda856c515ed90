"""HTK's Standard Lattice Format."""

import re

from streamunits.lattice.graph import Lattice


def to_slf(lattice: Lattice, utterance: str) -> str:
    """Write a lattice with phones on its links. `a` is a link's whole log weight and `p` its posterior."""
    phones = [_escaped(phone) for phone in lattice.phones]
    columns = (lattice.sources, lattice.targets, lattice.labels, lattice.log_weights, lattice.posteriors)
    arcs = zip(*(column.tolist() for column in columns), strict=True)
    lines = [
        "VERSION=1.0",
        f"UTTERANCE={_escaped(utterance)}",
        f"N={len(lattice.node_seconds)} L={len(lattice.sources)}",
        *(f"I={node} t={seconds:.2f}" for node, seconds in enumerate(lattice.node_seconds.tolist())),
        *(
            f"J={arc} S={source} E={target} W={phones[label]} a={weight:.5f} p={posterior:.5g}"
            for arc, (source, target, label, weight, posterior) in enumerate(arcs)
        ),
    ]
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    return re.sub(r"""([\\\s]|^['"])""", r"\\\1", text)
