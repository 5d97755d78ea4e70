import pytest

from priorbench.reports import plot_speed_ups
from priorbench.results import Record
from tests.reports.runs import findings, store, table


def timed(peer_seconds, agrees=1.0, shown_as="speed-up", **more):
    details = {"threads": 1, "peer": "Peer 1.0", "shown_as": shown_as, "variant": "", "note": ""}
    details |= {"of": "a prevalence", "difference": 1 - agrees, "tolerance": 1e-9}
    values = {"ours_seconds": 0.5, "peer_seconds": peer_seconds, "agrees": agrees, **more}
    return [Record(values={"threads=1": values}, details={"threads=1": details})]


@pytest.fixture
def results(tmp_path):
    tasks = {("a", "leip"): timed(2), ("b", "leip"): timed(50), ("a", "emq"): timed(3), ("b", "emq"): timed(9, 0.0)}
    tasks["a", "ard-overhead"] = timed(0.25, shown_as="cost", ours_bytes=3e6, peer_bytes=2e6)
    tasks["b", "ard-overhead"] = timed(1, shown_as="cost")
    return store(tmp_path, tasks, kind="speed")


def test_speed_ups_are_averaged_geometrically(results):
    headline = table(results, "headline")
    assert (headline["leip"]["1 thread"], headline["leip"]["least, all threads"]) == ("20.0×", "4.00×")


def test_a_benchmark_whose_answers_differ_shows_no_ratio(results):
    assert table(results, "headline")["emq"]["1 thread"] == "answers differ"
    assert table(results, "speed-ups")["emq, b"]["ratio, 1 thread"] == "answers differ"
    assert "differ: emq b" in findings(results)


def test_a_cost_is_our_time_over_the_yardsticks_and_averaged_as_published(results):
    assert table(results, "costs")["ard-overhead, a"]["ratio, 1 thread"] == "2.00×"
    assert "overhead over logistic regression is 1.25× on 1 thread" in findings(results)
    assert table(results, "memory")["ard-overhead"]["ratio"] == "1.50×"


def test_the_plot_leaves_out_a_benchmark_whose_answers_differ(results):
    shown = {text.get_text() for text in plot_speed_ups(results).axes[0].texts}
    assert shown == {"20.0×"}
