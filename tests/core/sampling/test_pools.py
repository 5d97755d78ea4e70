import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from quapy import protocol as quapy_protocols
from quapy.data import LabelledCollection

from priorbench.core.protocols import bag_prevalences, bags_from_quapy, shift_training

LABELS = np.repeat([0, 1, 2], [50, 30, 20])
DATA = LabelledCollection(np.arange(100), LABELS)


@pytest.mark.interpreted
@given(st.integers(0, 10**6))
def test_prevalences_are_the_shares_in_each_bag(seed):
    bags = np.random.default_rng(seed).integers(100, size=(5, 7), dtype=np.int32)
    expected = [[np.mean(LABELS[bag] == k) for k in range(3)] for bag in bags]
    np.testing.assert_array_equal(bag_prevalences(np.array(list("abc"))[LABELS], bags), expected)


def test_a_class_that_the_pool_lacks_keeps_its_column():
    assert bag_prevalences([0, 2, 2], [[0, 1, 2, 2]], n_classes=4).tolist() == [[0.25, 0, 0.75, 0]]


@pytest.mark.parametrize(
    "protocol",
    [
        quapy_protocols.APP(DATA, 20, n_prevalences=5, repeats=2, random_state=3),
        quapy_protocols.UPP(DATA, 20, repeats=7),
        quapy_protocols.UPP(DATA, 20, repeats=7, random_state=None),
        quapy_protocols.NPP(DATA, 20, repeats=7),
        quapy_protocols.DirichletProtocol(DATA, 0.5, 20, repeats=7),
        quapy_protocols.ProtocolFromIndex(DATA, [[1, 60, -1], [4, 4, 90]]),
    ],
)
def test_quapy_bags_are_those_that_the_protocol_yields(protocol):
    before = repr(np.random.get_state())  # noqa: NPY002
    bags = bags_from_quapy(protocol)
    assert repr(np.random.get_state()) == before  # noqa: NPY002
    rows, prevalences = zip(*protocol(), strict=True)
    np.testing.assert_array_equal(bags, rows)
    np.testing.assert_allclose(bag_prevalences(LABELS, bags), prevalences)


@pytest.mark.parametrize(
    ("prevalence", "counts"),
    [([0.2, 0.3, 0.5], [8, 12, 20]), ([0.5, 0.3, 0.2], [50, 30, 20]), ([0.5, 0.5, 0], [30, 30])],
)
def test_shift_training_keeps_as_many_rows_as_it_can(prevalence, counts):
    rows = shift_training(LABELS, prevalence, 1)
    assert np.bincount(LABELS[rows]).tolist() == counts
    assert (np.diff(rows) > 0).all()
    np.testing.assert_array_equal(rows, shift_training(LABELS, prevalence, 1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bag_prevalences(LABELS, [[0, 100]]), "rows 0 to 99"),
        (lambda: bag_prevalences(LABELS, [[-1]]), "rows 0 to 99"),
        (lambda: bag_prevalences(LABELS, [[0.5]]), "integer array"),
        (lambda: bag_prevalences(["a", "b"], [[0]], 3), "code them"),
        (lambda: shift_training(LABELS, [0.5, 0.5], 0), "3 shares"),
        (lambda: shift_training(LABELS, [0.5, 0.5, 0.5], 0), "sum to 1"),
        (lambda: shift_training(LABELS, [0.001, 0.009, 0.99], 0), "class 0 no row"),
        (lambda: bags_from_quapy(quapy_protocols.DomainMixer(DATA, DATA, 10)), "one collection"),
        (lambda: bags_from_quapy(quapy_protocols.ProtocolFromIndex(DATA, [[1], [1, 2]])), "one size"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
