"""What every kernel stands on: the compiler and its cache, threads, vectors and BLAS."""
