"""The classes and probabilities of new rows."""

import pandas as pd

from priorbench.reports.escapes import for_csv
from priorbench.results import Outcome, Run


def _predictions(outcome: Outcome) -> pd.DataFrame | None:
    arrays = outcome.arrays("new_id_name", "new_ids", "new_predicted", "new_posteriors")
    if not arrays:
        return None
    classes = outcome.section.dataset(outcome.dataset).classes
    frame = pd.DataFrame({"class": [classes[label] for label in arrays["new_predicted"]]})
    if "new_posteriors" in arrays:
        frame[[f"probability_{name}" for name in classes]] = arrays["new_posteriors"]
    frame = frame.assign(method=outcome.method, dataset=outcome.dataset, suite=outcome.section.suite)
    name = for_csv(str(arrays["new_id_name"]))
    frame.insert(0, f"{name} (id)" if name in frame else name, arrays["new_ids"])
    return frame


def prediction_list(run: Run) -> pd.DataFrame | None:
    """The content of predictions.csv. None if there are no new rows."""
    firsts = [one for one in run.outcomes if one.ok and one.split == 0 and "new_rows" in one.record.details]
    frames = [frame for frame in map(_predictions, firsts) if frame is not None]
    return pd.concat(frames, ignore_index=True) if frames else None
