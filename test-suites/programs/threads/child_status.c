// The child changes only its own memory, and its status carries the input to the parent.
// sanitizer: skip
// complete: yes
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int generation = 1;

int main(void) {
    int key = getchar(), status, table[4] = {0};
    char *shared = strdup("ab");
    pid_t child = fork();
    if (child == 0) {
        generation = 0;
        shared[0] = 'x';
        free(shared);
        exit(key == 'k' ? 4 : 1);
    }
    int sum = child < 0 || waitpid(child, &status, 0) != child ? 0 : table[WEXITSTATUS(status)]; // bug: out-of-bounds
    assert(generation == 1 && shared[0] == 'a');
    free(shared);
    return sum;
}
