"""Size limits. Each is checked before the memory is allocated."""

from priorbench.errors import InputError

MAX_FILE_BYTES = 2 * 2**30
MAX_DECOMPRESSED_BYTES = 4 * 2**30
MAX_DENSE_CELLS = 500_000_000
MAX_SPARSE_FEATURES = 100_000_000


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"the file has {size:,} bytes, above the limit of {MAX_FILE_BYTES:,}. "
            "Use a sample of the rows, or load it yourself and pass the arrays from Python."
        )


def check_decompressed_size(size: int) -> None:
    if size > MAX_DECOMPRESSED_BYTES:
        raise InputError(
            f"decompressed, the file exceeds the limit of {MAX_DECOMPRESSED_BYTES:,} bytes. Use a sample of the rows."
        )


def check_dense_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_DENSE_CELLS:
        raise InputError(
            f"{rows:,} rows × {columns:,} columns exceed the limit of {MAX_DENSE_CELLS:,} dense cells. "
            "Use fewer rows or columns, or a sparse format such as svmlight."
        )


def check_sparse_width(columns: int) -> None:
    if columns > MAX_SPARSE_FEATURES:
        raise InputError(
            f"{columns:,} sparse features exceed the limit of {MAX_SPARSE_FEATURES:,}. Number them without gaps."
        )
