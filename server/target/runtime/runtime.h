// What the parts of the runtime share. They are compiled as one unit.
#pragma once
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "channel.h"

// The program's uses of `name` come here. The runtime's own reach the C library.
#define WRAP(name) __wrap_##name
#define ALIAS(name, of) extern __typeof(__wrap_##of) __wrap_##name __attribute__((alias("__wrap_" #of)))

#ifndef IS_BARE
#define IS_BARE 0
#endif

#ifndef IS_REPLAY
#define IS_REPLAY 0
#endif

// The same in the fuzzing binary alone, where it goes before any WRAP.
#define CHECKED(name) __bp_checked_##name
// The fuzzing binary defines `name` as this, for the C library too.
#define INTERPOSED(name) __bp_interposed_##name

#define COUNT(array) (sizeof(array) / sizeof *(array))

// The runtime's own descriptors start at FIRST_PRIVATE, so that the program's get their usual numbers.
enum { POISON_BYTE = 0xAA, FIRST_PRIVATE = 128, DESCRIPTORS = 256 };

// The arguments, the fuzzing binary's heap, the stacks of all other threads, and the stack. For another machine they lie in the room that the host names.
#ifdef LOW_ROOM
#define STRINGS ((void *)LOW_ROOM)
#define HEAP ((unsigned char *)LOW_ROOM + (32 << 20))
#define THREAD_STACKS ((char *)LOW_ROOM + (160 << 20))
#define THREAD_SPACE ((size_t)64 << 20)
#define STACK ((char *)LOW_ROOM_END - STACK_SIZE - (1 << 20))
#define DEVICE_SPACE ((size_t)IS_BARE << 32)
enum { STACK_SIZE = 256 << 20, HEAP_SIZE = 128 << 20 };
#else
#define STRINGS NULL
#define HEAP ((unsigned char *)0x200040000000)
#define THREAD_STACKS ((char *)0x200080000000)
#define THREAD_SPACE ((size_t)1536 << 20)
#define STACK ((char *)0x200000000000)
#define DEVICE_SPACE 0
enum { STACK_SIZE = 256 << 20, HEAP_SIZE = 256 << 20 };
#endif

// The fuzzing binary's shadow memory, and the address space that leaves its own mappings 256 MiB.
#define SHADOW ((unsigned char *)0x400000000000)
#define SHADOW_SIZE ((size_t)1 << 32)
#define FUZZING_SPACE (SHADOW_SIZE + HEAP_SIZE + STACK_SIZE + (448 << 20))

#define NOTE_REAL UINT64_MAX
#define NOTE_STDIN (UINT64_MAX - 1)
#define NOTE_INHERITED (UINT64_MAX - 2)
#define NOTE_DENIAL ((uint64_t)0xfffffffe << 32)

struct bytes {
    const unsigned char *start; // Null for an input that is absent.
    size_t size;
};

static inline size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static inline int refuse(int reason) {
    errno = reason;
    return -1;
}

// events.c
static void note(uint64_t value);
static _Noreturn void end_run(int signal);
static _Noreturn void end_in_deadlock(int thread);
static _Noreturn void give_up(const char *what);

// memory_files.c
static void fill_standard_input(struct bytes bytes);

// input.c
static struct bytes input(enum source source, uint32_t index, const char *name);
static void take_input(size_t start, size_t size);

// failure.c
static void take_failure(void);

// world.c
static long fact(const char *name, uint32_t number, long least, long most, long usual);
static long own_pid(void);

// memory_files.c
static void remember_files(void);
static void restore_files(void);

// network.c
static void forget_socket(int descriptor);
static void copy_socket(int from, int to);

// fuzzer.c
static void fuzz_from_here(void);
static void end_fuzzing_run(int signal);
static _Noreturn void crash_at(const void *site);
static _Noreturn void starve_at(const void *site);
static void end_greedy_run(size_t size, const void *site);

// server.c
static void serve(void);

// children.c
static bool switch_process(int next);
static int descriptor_of(int thread, int descriptor);
static const unsigned *word_of(int thread, const unsigned *word);
static void end_if_unfed(int descriptor);

// interrupts.c
static bool expects_signal(void);
static void run_handler(int signal, const struct sigaction *action);

// shadow.c
static void forget_frames(char *from, char *to);

// signals.c
static void send_to_self(int signal);
