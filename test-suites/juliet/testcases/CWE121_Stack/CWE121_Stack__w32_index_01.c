/* A Windows case, which is counted and skipped. */
#include <windows.h>
