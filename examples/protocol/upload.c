// Sends a job in three parts. A part's options have no bearing on the upload, but its control byte has.
#include <stdio.h>

enum { OPTIONS = 16 };

struct part {
    unsigned char control, options[OPTIONS];
};

struct upload {
    int parts;
};

static struct upload *upload_begin(void) {
    static struct upload upload;
    return &upload;
}

static void upload_write(struct upload *upload) { upload->parts++; }
static void upload_pause(struct upload *upload) { printf("paused after %d\n", upload->parts); }
static void upload_resume(struct upload *upload) { printf("resumed after %d\n", upload->parts); }
static void upload_end(struct upload *upload) { printf("sent %d\n", upload->parts); }

static void list_options(const struct part *part) {
    for (int i = 0; i < OPTIONS; i++)
        if (part->options[i] == 'y')
            printf("option %d\n", i);
}

int main(void) {
    struct part job[3] = {0};
    if (fread(job, sizeof job, 1, stdin) != 1)
        return 1;
    struct upload *upload = upload_begin();
    list_options(&job[0]);
    upload_write(upload);
    int paused = job[0].control == 'P';
    if (paused)
        upload_pause(upload);
    list_options(&job[1]);
    if (paused && job[1].control != 'W') {
        upload_resume(upload);
        paused = 0;
    }
    list_options(&job[2]);
    if (job[2].control == 'F')
        upload_write(upload);
    if (paused)
        upload_resume(upload);
    upload_end(upload);
    return 0;
}
