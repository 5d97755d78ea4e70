"""What all kernels share: compilation and its cache, threads, SIMD vectors and the limit on BLAS threads."""
