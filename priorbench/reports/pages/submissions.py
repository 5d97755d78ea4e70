"""Each method's estimates for a folder of samples, in the form of a LeQua submission."""

import pandas as pd

from priorbench.reports.escapes import for_csv, for_file_name
from priorbench.results import Run


def submissions(results: Run) -> dict[str, bytes]:
    """Name in the run folder -> content."""
    files = {}
    for outcome in results.outcomes:
        protocols = outcome.section.dataset(outcome.dataset).protocols
        protocol = next((info for info in protocols if info.is_samples), None)
        if outcome.ok and protocol:
            # Optimisers overshoot zero a little, which a submission may not.
            shares = outcome.prevalences(protocol.name)[1].clip(0, None)
            ids = pd.Index(map(for_csv, protocol.bag_names[0]), name="id")
            table = pd.DataFrame(shares / shares.sum(axis=1, keepdims=True), ids)
            name = for_file_name(f"{outcome.section.name}_{outcome.dataset}_{outcome.method}")
            files[f"submissions/{name}.txt"] = table.to_csv(lineterminator="\n").encode()
    return files
