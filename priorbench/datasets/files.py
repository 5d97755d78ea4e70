import io
from dataclasses import replace
from pathlib import Path
import numpy as np, pandas as pd, scipy.io
from priorbench.datasets.dataset import file_sha256
from priorbench.datasets.memory import from_memory


def read_file(path, *, target=None, name=None, **_):
    path = Path(path)
    if path.suffix == ".npz":
        z = np.load(path)
        d = from_memory(z["probs"], z["labels"], name=name or path.stem, is_posteriors=True)
    elif path.suffix == ".mat":
        z = scipy.io.loadmat(path)
        d = from_memory(z["X"], z["Y"], name=name or path.stem)
    else:
        if path.suffix == ".arff":
            t = path.read_text()
            f = pd.read_csv(
                io.StringIO(t[t.lower().rindex("@data") + 5 :]), header=None, na_values="?", comment="%"
            ).rename(columns=str)
        else:
            f = pd.read_csv(path)
        y = f.pop(target or f.columns[-1])
        d = from_memory(f, y, name=name or path.stem)
    return replace(d, sha256=file_sha256(path))
