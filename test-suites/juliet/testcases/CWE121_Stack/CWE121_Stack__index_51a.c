#include "support.h"

void mark_any(int at), mark_checked(int at);

void CWE121_Stack__index_51_bad(void) { mark_any(read_number()); }

void CWE121_Stack__index_51_good(void) { mark_checked(read_number()); }
