from dataclasses import replace

import numpy as np

from penalize_cli.data.dataset import Data
from penalize_cli.models.held_out import HeldOut


def test_a_sample_of_a_file_of_any_length_finds_its_held_out_rows():
    sample = replace(Data.of_arrays(np.arange(5.0)[:, None], np.arange(5.0)), kept=np.arange(5) * 10**13)
    held = HeldOut("rows", sample.take(np.array([3, 1])), np.zeros(2), np.zeros(2, int))
    assert [places.tolist() for places in held.places_of(sample)] == [[1, 3], [1, 0]]
