// A C++ case, which is counted and skipped.
