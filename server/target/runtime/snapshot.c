// Takes a copy of the process's memory and descriptors, and puts back what runs change.
//
// A sweep compares all memory with the copy, and learns which chunks runs write. Between sweeps only those are put back,
// so a run may meet what an earlier one left. fuzzer.c reports nothing from such a run.
#include "runtime.h"

#include <link.h>
#include <sys/resource.h>

enum { PAGE = 4096, CHUNK = 256, MOST_REGIONS = 128 };

// It lies outside what it copies.
struct snapshot {
    struct region {
        unsigned char *start, *copy, *is_resident, *is_written;
        size_t pages;
    } regions[MOST_REGIONS];
    size_t count, pages;
    // The stretches of chunks that some run has written.
    struct stretch {
        unsigned char *start, *copy;
        size_t size;
    } *written, *written_end;
    long faults;
    // For each descriptor: its copy, or -1 if it is not open, or 0 if it is one of the runtime's.
    int descriptors[DESCRIPTORS];
};

static void add_region(struct snapshot *snapshot, uintptr_t start, uintptr_t end) {
    size_t pages = (end + PAGE - 1) / PAGE - start / PAGE;
    if (snapshot->count == MOST_REGIONS || end <= start)
        return;
    unsigned char *copy = reserve(pages * (PAGE + 1 + PAGE / CHUNK)), *is_resident = copy + pages * PAGE;
    snapshot->regions[snapshot->count++] =
        (struct region){(unsigned char *)(start / PAGE * PAGE), copy, is_resident, is_resident + pages, pages};
    snapshot->pages += pages;
}

static void add_with_shadow(struct snapshot *snapshot, const void *start, size_t size) {
    add_region(snapshot, (uintptr_t)start, (uintptr_t)start + size);
    add_region(snapshot, (uintptr_t)shadow_of(start), (uintptr_t)shadow_of(start) + size);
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
static void find_resident(struct snapshot *snapshot) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    for (struct region *region = snapshot->regions; region < snapshot->regions + snapshot->count; region++) {
        if (region->pages <= 16)
            memset(region->is_resident, 1, region->pages);
        else if (usage.ru_minflt != snapshot->faults)
            mincore(region->start, region->pages * PAGE, region->is_resident);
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
    heap_used = (heap_used + PAGE - 1) / PAGE * PAGE;
    add_with_shadow(snapshot, HEAP, heap_used);
    add_with_shadow(snapshot, stack, (size_t)(stack_end - stack));
    dl_iterate_phdr(add_object, snapshot);
    snapshot->written = snapshot->written_end = reserve(snapshot->pages * (PAGE / CHUNK) * sizeof *snapshot->written);
    find_resident(snapshot);
    for (struct region *region = snapshot->regions; region < snapshot->regions + snapshot->count; region++)
        for (size_t page = 0; page < region->pages; page++)
            if (region->is_resident[page] & 1)
                memcpy(region->copy + page * PAGE, region->start + page * PAGE, PAGE);
}

static void restore_written(const struct snapshot *snapshot) {
    for (const struct stretch *stretch = snapshot->written; stretch < snapshot->written_end; stretch++)
        memcpy(stretch->start, stretch->copy, stretch->size);
}

static void list_written(struct snapshot *snapshot) {
    struct stretch *end = snapshot->written;
    for (struct region *region = snapshot->regions; region < snapshot->regions + snapshot->count; region++) {
        unsigned char *flags = region->is_written, *last = flags + region->pages * (PAGE / CHUNK);
        for (unsigned char *at = flags; (at = memchr(at, 1, (size_t)(last - at)));) {
            unsigned char *after = memchr(at, 0, (size_t)(last - at));
            size_t offset = (size_t)(at - flags) * CHUNK, size = (size_t)((after ? after : last) - at) * CHUNK;
            *end++ = (struct stretch){region->start + offset, region->copy + offset, size};
            at += size / CHUNK;
        }
    }
    snapshot->written_end = end;
}

// Follows restore_written, and puts back the rest. Returns whether there was any.
static bool sweep(struct snapshot *snapshot) {
    bool has_learned = false;
    find_resident(snapshot);
    for (struct region *region = snapshot->regions; region < snapshot->regions + snapshot->count; region++) {
        for (size_t page = 0; page < region->pages; page++) {
            if (!(region->is_resident[page] & 1) || !memcmp(region->start + page * PAGE, region->copy + page * PAGE, PAGE))
                continue;
            has_learned = true;
            for (size_t at = page * PAGE; at < (page + 1) * PAGE; at += CHUNK)
                region->is_written[at / CHUNK] |= memcmp(region->start + at, region->copy + at, CHUNK) != 0;
        }
    }
    if (has_learned) {
        list_written(snapshot);
        restore_written(snapshot);
    }
    return has_learned;
}

// Descriptors are handed out from the lowest, so the first that is still closed is past all the new ones.
static void close_new(const struct snapshot *snapshot, int descriptor, int end) {
    while (descriptor < end && (snapshot->descriptors[descriptor] >= 0 || !close(descriptor)))
        descriptor++;
}

// The memory must be as in the snapshot.
static void restore_descriptors(const struct snapshot *snapshot) {
    close_new(snapshot, 0, FIRST_PRIVATE);
    close_new(snapshot, FIRST_PRIVATE, DESCRIPTORS);
    for (int descriptor = 0; descriptor < FIRST_PRIVATE; descriptor++)
        if (snapshot->descriptors[descriptor] > 0)
            dup2(snapshot->descriptors[descriptor], descriptor);
    restore_files();
}
