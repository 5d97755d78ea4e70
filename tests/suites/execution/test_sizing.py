from types import SimpleNamespace

from priorbench.suites.execution.sizing import largest_first


def batch(rows, method):
    info = SimpleNamespace(rows=rows, features=1, classes=["a", "b"])
    task = SimpleNamespace(method=SimpleNamespace(info=SimpleNamespace(name=method)))
    return SimpleNamespace(experiment=SimpleNamespace(data=SimpleNamespace(info=info)), tasks=[task])


def test_the_largest_batch_of_each_set_of_methods_leads_and_the_rest_follow_by_size():
    batches = [batch(1, "ard"), batch(2, "ard"), batch(7, "emq"), batch(9, "emq"), batch(8, "emq")]
    assert [one.experiment.data.info.rows for one in largest_first(batches)] == [9, 2, 8, 7, 1]
