"""What the programs that people export from mean by their own columns, which are known by their names."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from priorbench.datasets.formats.cells import Cells, spellings
from priorbench.datasets.formats.numbers import canonical_number


class Convention(NamedTuple):
    """In a table that has all the columns of `signature`, those and the `others` are no features."""

    meaning: str
    signature: str
    others: str = ""


_PLINK = Convention("PLINK's names of the samples", "FID IID", "PAT MAT SID")
CONVENTIONS = (
    Convention("Label Studio's bookkeeping", "annotation_id annotator", "id created_at updated_at lead_time agreement"),
    Convention(
        "HTSeq's counters, which are no genes",
        "",
        "__no_feature __ambiguous __too_low_aQual __not_aligned __alignment_not_unique",
    ),
    Convention("STAR's counters, which are no genes", "", "N_unmapped N_multimapping N_noFeature N_ambiguous"),
    _PLINK,
)


def with_conventions(cells: Cells) -> Cells:
    """Mark the columns that are no features, and empty PLINK's codes for a missing phenotype."""
    names = set(cells.names)
    annotations = dict(cells.annotations)
    for meaning, signature, others in CONVENTIONS:
        if names.issuperset(signature.split()):
            annotations |= dict.fromkeys(names.intersection(f"{signature} {others}".split()), meaning)
    cells = replace(cells, annotations=annotations)
    if not names.issuperset([*_PLINK.signature.split(), "PHENOTYPE"]):
        return cells
    at = cells.names.index("PHENOTYPE")
    rows, texts = spellings(cells.columns[at])
    codes = np.array([canonical_number(text.strip()) or "nan" for text in texts], dtype=float)[rows]
    is_absent = codes == -9
    if set(pd.Series(codes).dropna()) - {-9, 0} == {1, 2}:  # beside controls and cases, 0 is no phenotype either
        is_absent |= codes == 0
    if not is_absent.any():
        return cells
    columns = [*cells.columns[:at], np.where(is_absent, np.nan, codes), *cells.columns[at + 1 :]]
    return replace(cells, columns=columns, notes=[*cells.notes, "PLINK's codes for no phenotype are read as missing"])
