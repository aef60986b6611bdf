"""What a worker does before it takes requests."""

import numpy as np

from comitia.protocol.parameters import ConsensusParameters
from comitia_service.consensus.pipeline import find_consensus


def warm_up() -> None:
    """Importing the pipeline loaded or compiled every kernel; one run loads what is left."""
    labels = np.array([[0, 0, 0], [0, 0, 1], [1, 1, 1], [1, 1, -1], [2, 1, 2]])
    find_consensus(labels, ConsensusParameters())
