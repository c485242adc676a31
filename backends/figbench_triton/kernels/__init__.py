"""The kernels. Compile-time arguments are in capitals, and `at` is a flat NHWC index."""
