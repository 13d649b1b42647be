// The heap of the fuzzing binary. It serves the C library too, and never uses a block twice in a run.
#include "runtime.h"

// So much of a new block is filled, and of a freed one poisoned. A run that wants a larger block is not worth its time.
enum { FILLED_BYTES = 1 << 14, FREED_BYTES = 1 << 12, LARGEST_BLOCK = 64 << 20, KEPT_HEAP = 16 << 20, HEADER = 16 };
enum { MOST_MAPPINGS = 64 };

// The snapshot holds the counts, and what lies beyond them is stale.
static struct block {
    uint32_t start, size;
    // Where the program itself asked for it, as a counter, or zero.
    uint32_t leak;
} *blocks;
static size_t block_count, heap_used;

static struct mapping {
    void *start;
    size_t size;
} mappings[MOST_MAPPINGS];
static size_t mapping_count;

// The loader may allocate before any other code of ours runs.
static void open_heap(void) {
    int private = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    map(SHADOW, SHADOW_SIZE + 4096, private, -1);
    map(HEAP, HEAP_SIZE, private, -1);
    blocks = reserve(HEAP_SIZE / (HEADER + REDZONE) * sizeof *blocks);
    point_at_shadow();
}

static inline size_t redzone_after(size_t size) { return (-size & 15) + (size < 256 ? REDZONE : 4 * REDZONE); }

static void *allocate(size_t size, size_t alignment, const void *site) {
    if (!blocks)
        open_heap();
    size_t start = (heap_used + HEADER + alignment - 1) & -alignment;
    if (size > LARGEST_BLOCK || alignment > LARGEST_BLOCK || start + size + 8 * REDZONE > HEAP_SIZE) {
        if (size >> 47 == 0)
            end_greedy_run(size, site);
        errno = ENOMEM;
        return NULL;
    }
    unsigned char *block = HEAP + start, *shadow = shadow_of(block);
    heap_used = start + size + redzone_after(size);
    // A wrapper of `malloc` hides its callers, which the size helps to tell apart.
    uint32_t leak = site ? spread((uintptr_t)site << 8 | (size_t)__builtin_clzl(size | 1), LEAKS, SIZES) : 0;
    blocks[block_count++] = (struct block){(uint32_t)start, (uint32_t)size, leak};
    memcpy(block - sizeof size, &size, sizeof size);
    memset(shadow - HEADER, BEFORE_LIVE_BLOCK, HEADER);
    memset(shadow + size, IN_REDZONE, redzone_after(size));
    return block;
}

static size_t size_of_block(const void *block, const void *site) {
    const unsigned char *start = block;
    if (start < HEAP + HEADER || start >= HEAP + heap_used || (uintptr_t)start % 16 || shadow_of(start)[-1] != BEFORE_LIVE_BLOCK)
        crash_at(site);
    return smaller(word_at(start - sizeof(size_t)), (size_t)(HEAP + heap_used - start));
}

static void release(void *block, const void *site) {
    if (block)
        memset(shadow_of(block) - HEADER, FREED, HEADER + smaller(size_of_block(block, site), FREED_BYTES));
}

static void *poisoned(unsigned char *block, size_t from, size_t size) {
    if (block && from < size)
        memset(block + from, POISON_BYTE, smaller(size - from, FILLED_BYTES));
    return block;
}

static size_t product(size_t count, size_t size) { return __builtin_mul_overflow(count, size, &size) ? SIZE_MAX : size; }

static void *zeroed(size_t size, const void *site) {
    void *block = allocate(size, 16, site);
    if (!block)
        return NULL;
    if (site)
        spend(size, site);
    return memset(block, 0, size);
}

static void *resize(void *old, size_t size, const void *site) {
    size_t kept = old ? smaller(size_of_block(old, site), size) : 0;
    void *block = old && !size ? NULL : allocate(size, 16, site);
    if (!block && size)
        return NULL;
    if (site)
        spend(kept, site);
    if (kept)
        memcpy(block, old, kept);
    release(old, site);
    return poisoned(block, kept, size);
}

void *CHECKED(malloc)(size_t size) { return poisoned(allocate(size, 16, CALLER), 0, size); }

void *CHECKED(calloc)(size_t count, size_t size) { return zeroed(product(count, size), CALLER); }

void *CHECKED(realloc)(void *block, size_t size) { return resize(block, size, CALLER); }

void CHECKED(free)(void *block) { release(block, CALLER); }

// The C library's own blocks are no leaks.
void *INTERPOSED(malloc)(size_t size) { return allocate(size, 16, NULL); }

void *INTERPOSED(calloc)(size_t count, size_t size) { return zeroed(product(count, size), NULL); }

void *INTERPOSED(realloc)(void *block, size_t size) { return resize(block, size, NULL); }

void INTERPOSED(free)(void *block) { release(block, NULL); }

void *INTERPOSED(memalign)(size_t alignment, size_t size) {
    return allocate(size, alignment <= 16 ? 16 : (size_t)2 << (63 - __builtin_clzl(alignment - 1)), NULL);
}

void *INTERPOSED(aligned_alloc)(size_t alignment, size_t size) { return INTERPOSED(memalign)(alignment, size); }

void *INTERPOSED(valloc)(size_t size) { return INTERPOSED(memalign)(4096, size); }

int INTERPOSED(posix_memalign)(void **block, size_t alignment, size_t size) {
    return (*block = INTERPOSED(memalign)(alignment, size)) ? 0 : ENOMEM;
}

size_t INTERPOSED(malloc_usable_size)(void *block) { return block ? size_of_block(block, NULL) : 0; }

void *CHECKED(mmap)(void *address, size_t size, int access, int flags, int descriptor, off_t offset) {
    void *start = mmap(address, size, access, flags, descriptor, offset);
    if (start != MAP_FAILED && !(flags & MAP_FIXED) && mapping_count < MOST_MAPPINGS)
        mappings[mapping_count++] = (struct mapping){start, size};
    return start;
}

void *CHECKED(mmap64)(void *address, size_t size, int access, int flags, int descriptor, off_t offset) {
    return CHECKED(mmap)(address, size, access, flags, descriptor, offset);
}

// Undoes all but so many blocks and mappings, and counts the blocks that the program has left.
static void shrink_heap(size_t kept_blocks, size_t kept_mappings, bool has_exited) {
    for (const struct block *block = blocks + kept_blocks; block < blocks + block_count; block++) {
        unsigned char *shadow = shadow_of(HEAP + block->start);
        bool is_freed = shadow[-1] == FREED;
        if (!is_freed && block->leak && has_exited)
            NEAR->counts[block->leak] = 1;
        if (block->size <= (is_freed ? FREED_BYTES : 256)) {
            memset(shadow - HEADER, 0, HEADER + block->size + redzone_after(block->size));
        } else {
            memset(shadow - HEADER, 0, HEADER + (is_freed ? FREED_BYTES : 0));
            memset(shadow + block->size, 0, redzone_after(block->size));
        }
    }
    size_t kept = (kept_blocks < block_count ? blocks[kept_blocks].start : heap_used) / 4096 * 4096 + KEPT_HEAP;
    if (heap_used > kept) {
        madvise(HEAP + kept, heap_used - kept, MADV_DONTNEED);
        madvise(shadow_of(HEAP + kept), heap_used - kept, MADV_DONTNEED);
    }
    block_count = kept_blocks;
    while (mapping_count > kept_mappings) {
        mapping_count--;
        munmap(mappings[mapping_count].start, mappings[mapping_count].size);
    }
}
