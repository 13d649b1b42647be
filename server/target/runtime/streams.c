// Streams that read a fuzzing run's input where it lies. The system calls of a real one cost more than most runs.
#include "runtime.h"

static struct stream {
    FILE *file;
    struct bytes contents;
    size_t position;
    // The file in memory that has the same contents.
    struct spare *spare;
} streams[COUNT(spares)];

static ssize_t read_stream(void *cookie, char *to, size_t size) {
    struct stream *stream = cookie;
    size_t start = smaller(stream->position, stream->contents.size);
    size = smaller(size, stream->contents.size - start);
    memcpy(to, stream->contents.start + start, size);
    stream->position += size;
    return (ssize_t)size;
}

static int seek_stream(void *cookie, off64_t *offset, int whence) {
    struct stream *stream = cookie;
    size_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? stream->position : stream->contents.size;
    if (__builtin_add_overflow(*offset, base, offset) || *offset < 0)
        return refuse(EINVAL);
    stream->position = (size_t)*offset;
    return 0;
}

static int close_stream(void *cookie) {
    ((struct stream *)cookie)->file = NULL;
    return 0;
}

static struct stream *stream_of(const FILE *file) {
    for (struct stream *stream = streams; stream < streams + COUNT(streams); stream++)
        if (stream->file == file)
            return stream;
    return NULL;
}

// Null if too many are open.
static FILE *open_stream(struct spare *spare, struct bytes contents) {
    struct stream *stream = stream_of(NULL);
    if (!stream)
        return NULL;
    *stream = (struct stream){.contents = contents, .spare = spare};
    return stream->file = fopencookie(stream, "r", (cookie_io_functions_t){read_stream, NULL, seek_stream, close_stream});
}

// Such a stream gets a descriptor when one is asked for.
int CHECKED(fileno)(FILE *file) {
    struct stream *stream = file ? stream_of(file) : NULL;
    if (!stream)
        return fileno(file);
    return stream->spare->is_opened && stream->spare->copy >= 0 ? stream->spare->copy : open_spare(stream->spare);
}
