// Takes a copy of the process's memory and descriptors, and puts them back. That costs a twentieth of a fork.
//
// Only fuzzing uses it, and nothing is concluded from a fuzzing run. So what it misses, such as a mapping that the
// program makes, costs at most a wasted input.
#include "runtime.h"

#include <link.h>
#include <malloc.h>
#include <sys/resource.h>

enum { PAGE = 4096, MOST_REGIONS = 128, HEAP_ROOM = 1 << 20, RESTORES_PER_SWEEP = 32 };

// It lies outside what it copies.
struct snapshot {
    struct region {
        unsigned char *start, *copy, *is_resident;
        size_t pages;
    } regions[MOST_REGIONS];
    size_t count;
    char *heap_end;
    long faults;
    unsigned restores;
    // For each descriptor: its copy, or -1 if it is not open, or 0 if it is one of the runtime's.
    int descriptors[DESCRIPTORS];
};

static char *heap_start;

// All blocks must come from the one heap.
static void prepare_snapshot(void) {
    heap_start = sbrk(0);
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
    mallopt(M_TOP_PAD, HEAP_ROOM);
}

static void add_region(struct snapshot *snapshot, uintptr_t start, uintptr_t end) {
    size_t pages = (end + PAGE - 1) / PAGE - start / PAGE;
    if (snapshot->count == MOST_REGIONS || end <= start)
        return;
    unsigned char *copy = reserve(pages * (PAGE + 1));
    snapshot->regions[snapshot->count++] =
        (struct region){(unsigned char *)(start / PAGE * PAGE), copy, copy + pages * PAGE, pages};
}

static int add_object(struct dl_phdr_info *object, size_t size, void *snapshot) {
    (void)size;
    uintptr_t fixed_end = 0, local = (uintptr_t)object->dlpi_tls_data;
    const ElfW(Phdr) *first = object->dlpi_phdr, *end = first + object->dlpi_phnum;
    for (const ElfW(Phdr) *segment = first; segment < end; segment++)
        if (segment->p_type == PT_GNU_RELRO)
            fixed_end = object->dlpi_addr + segment->p_vaddr + segment->p_memsz;
    for (const ElfW(Phdr) *segment = first; segment < end; segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            add_region(snapshot, start < fixed_end ? fixed_end : start, start + segment->p_memsz);
        if (segment->p_type == PT_TLS && local)
            add_region(snapshot, local, local + segment->p_memsz);
    }
    return 0;
}

// A page that nothing has touched holds zeros, as its copy does. Only a page fault can change which those are.
static void copy_pages(struct snapshot *snapshot, bool is_saving) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    for (struct region *region = snapshot->regions; region < snapshot->regions + snapshot->count; region++) {
        if (usage.ru_minflt != snapshot->faults)
            mincore(region->start, region->pages * PAGE, region->is_resident);
        for (size_t page = 0; page < region->pages; page++) {
            unsigned char *own = region->start + page * PAGE, *copy = region->copy + page * PAGE;
            if (region->is_resident[page] & 1)
                memcpy(is_saving ? copy : own, is_saving ? own : copy, PAGE);
        }
    }
    snapshot->faults = usage.ru_minflt;
}

// The caller must not be running on `stack`.
static void take_snapshot(struct snapshot *snapshot, char *stack, char *stack_end) {
    remember_files();
    // Files that are open by now may be read or written by any run.
    has_changed_descriptors = file_count > 0;
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++) {
        bool is_open = fcntl(descriptor, F_GETFD) >= 0;
        snapshot->descriptors[descriptor] = !is_open                    ? -1
                                            : descriptor < FIRST_PRIVATE ? fcntl(descriptor, F_DUPFD, FIRST_PRIVATE)
                                                                         : 0;
    }
    // What lies in the heap's unused end does not matter, but for the size at its start.
    void *volatile first_block = malloc(1);
    free(first_block);
    snapshot->heap_end = sbrk(0);
    add_region(snapshot, (uintptr_t)heap_start, (uintptr_t)snapshot->heap_end - mallinfo2().keepcost + 16);
    add_region(snapshot, (uintptr_t)stack, (uintptr_t)stack_end);
    dl_iterate_phdr(add_object, snapshot);
    copy_pages(snapshot, true);
}

// Descriptors are handed out from the lowest, so the first that is still closed is past all the new ones.
static void close_new(const struct snapshot *snapshot, int descriptor, int end) {
    while (descriptor < end && (snapshot->descriptors[descriptor] >= 0 || !close(descriptor)))
        descriptor++;
}

static void restore_snapshot(struct snapshot *snapshot) {
    if (sbrk(0) != snapshot->heap_end)
        brk(snapshot->heap_end);
    // Most programs touch no descriptor but standard input's, and system calls are most of a run's time.
    if (!has_changed_descriptors && ++snapshot->restores % RESTORES_PER_SWEEP) {
        copy_pages(snapshot, false);
        rewind_standard_input();
        return;
    }
    close_new(snapshot, 0, FIRST_PRIVATE);
    close_new(snapshot, FIRST_PRIVATE, DESCRIPTORS);
    for (int descriptor = 0; descriptor < FIRST_PRIVATE; descriptor++)
        if (snapshot->descriptors[descriptor] > 0)
            dup2(snapshot->descriptors[descriptor], descriptor);
    copy_pages(snapshot, false);
    restore_files();
}
