// The input functions of Test-Comp's tasks.
void __bp_value(void *to, unsigned long size);

#define INPUT(name, type)                 \
    type __VERIFIER_nondet_##name(void) { \
        type value;                       \
        __bp_value(&value, sizeof value); \
        return value;                     \
    }

INPUT(char, char)
INPUT(uchar, unsigned char)
INPUT(short, short)
INPUT(ushort, unsigned short)
INPUT(int, int)
INPUT(uint, unsigned)
INPUT(long, long)
INPUT(ulong, unsigned long)
INPUT(float, float)
INPUT(double, double)

_Bool __VERIFIER_nondet_bool(void) { return __VERIFIER_nondet_uchar() & 1; }
