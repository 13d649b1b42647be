/* Input, assumptions and assertions for Breachpoint. Copy this file into your project.
 *
 *   bp_input(&value, sizeof value)   any bytes may be here; in a normal build they keep their value
 *   bp_assume(condition)             look only at inputs for which this holds; in a normal build it is not evaluated
 *   bp_assert(condition)             an input for which this fails is a finding; in a normal build it is not evaluated
 */
#ifndef BREACHPOINT_H
#define BREACHPOINT_H

#ifdef __BREACHPOINT__
void __bp_value(void *to, unsigned long size);
void __bp_assume(int holds);
void __bp_fail(const char *condition) __attribute__((noreturn));
#define bp_input(pointer, size) __bp_value((pointer), (size))
#define bp_assume(condition) __bp_assume(!!(condition))
#define bp_assert(condition) ((condition) ? (void)0 : __bp_fail(#condition))
#else
#define bp_input(pointer, size) ((void)(pointer), (void)(size))
#define bp_assume(condition) ((void)sizeof(!(condition)))
#define bp_assert(condition) ((void)sizeof(!(condition)))
#endif

#endif
