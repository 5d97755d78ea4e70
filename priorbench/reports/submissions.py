"""Each method's estimates for a folder of samples, in the form of a LeQua submission."""

import pandas as pd

from priorbench.reports.text import for_csv, for_file_name
from priorbench.results import Results


def submissions(results: Results) -> dict[str, bytes]:
    """Name in the run folder -> content."""
    files = {}
    for outcome in results.outcomes:
        info = outcome.section.dataset(outcome.dataset)
        if outcome.ok and (protocol := info.sample_protocol):
            # Optimisers overshoot zero a little, which a submission may not.
            shares = outcome.prevalences(protocol)[1].clip(0, None)
            ids = pd.Index(map(for_csv, info.bag_names[protocol][0]), name="id")
            table = pd.DataFrame(shares / shares.sum(axis=1, keepdims=True), ids)
            name = for_file_name(f"{outcome.section.name}_{outcome.dataset}_{outcome.method}")
            files[f"submissions/{name}.txt"] = table.to_csv(lineterminator="\n").encode()
    return files
