/* Shared by the cases of this small suite, which is laid out as Juliet is. */
#include <stdio.h>
#include <stdlib.h>

int read_number(void);
void show(int number);
