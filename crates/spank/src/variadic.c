/* The variadic functions of spank.h. They unpack their arguments for interface.rs. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <slurm/spank.h>

spank_err_t sluice_spank_item(spank_t spank, int item, uint32_t key, void *first, void *second);
void sluice_spank_say(int level, const char *text);

/* Rust calls it, so that the linker keeps this file. */
void sluice_spank_link(void) {}

spank_err_t spank_get_item(spank_t spank, spank_item_t item, ...) {
    va_list arguments;
    va_start(arguments, item);
    int has_key = item >= S_JOB_PID_TO_GLOBAL_ID && item <= S_JOB_GLOBAL_TO_LOCAL_ID;
    uint32_t key = has_key ? va_arg(arguments, uint32_t) : 0;
    void *first = va_arg(arguments, void *);
    void *second = item == S_JOB_ARGV || item == S_JOB_SUPPLEMENTARY_GIDS ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    return sluice_spank_item(spank, item, key, first, second);
}

/* The levels are those of `Level` in lib.rs. */
#define LOG(name, level)                             \
    void name(const char *format, ...) {             \
        int error = errno;                           \
        char *text;                                  \
        va_list arguments;                           \
        va_start(arguments, format);                 \
        if (vasprintf(&text, format, arguments) >= 0) { \
            sluice_spank_say(level, text);           \
            free(text);                              \
        }                                            \
        va_end(arguments);                           \
        errno = error;                               \
    }

LOG(slurm_error, 0)
LOG(slurm_spank_log, 1)
LOG(slurm_info, 2)
LOG(slurm_verbose, 3)
LOG(slurm_debug, 4)
LOG(slurm_debug2, 4)
LOG(slurm_debug3, 4)
