//! Code from C, CUDA and shader languages, mended by quick fixes and then run.
