//! The symbolic interpreter, its checks and its libc models.
