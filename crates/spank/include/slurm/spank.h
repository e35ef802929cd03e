/* Sluice's header for SPANK plugins. Its names, numbers and layouts are those of Slurm 25.05, so a plugin that was
 * built with either header loads in both. */
#ifndef SPANK_H
#define SPANK_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef SLURM_VERSION_NUMBER
#define SLURM_VERSION_NUMBER 0x190503
#define SLURM_VERSION_NUM(major, minor, micro) (((major) << 16) + ((minor) << 8) + (micro))
#define SLURM_VERSION_MAJOR(version) (((version) >> 16) & 0xff)
#define SLURM_VERSION_MINOR(version) (((version) >> 8) & 0xff)
#define SLURM_VERSION_MICRO(version) ((version) & 0xff)
#endif

#ifndef SLURM_SUCCESS
#define SLURM_SUCCESS 0
#define SLURM_ERROR -1
#endif

/* What S_JOB_STEPID gives for the steps that have no number. */
#ifndef SLURM_BATCH_SCRIPT
#define SLURM_INTERACTIVE_STEP 0xfffffffa
#define SLURM_BATCH_SCRIPT 0xfffffffb
#define SLURM_EXTERN_CONT 0xfffffffc
#endif

typedef enum {
    ESPANK_SUCCESS = 0,
    ESPANK_ERROR = 3000,
    ESPANK_BAD_ARG,
    ESPANK_NOT_TASK,
    ESPANK_ENV_EXISTS,
    ESPANK_ENV_NOEXIST,
    ESPANK_NOSPACE,
    ESPANK_NOT_REMOTE,
    ESPANK_NOEXIST,
    ESPANK_NOT_EXECD,
    ESPANK_NOT_AVAIL,
    ESPANK_NOT_LOCAL
} spank_err_t;

typedef enum spank_context {
    S_CTX_ERROR,
    S_CTX_LOCAL,     /* srun */
    S_CTX_REMOTE,    /* slurmstepd */
    S_CTX_ALLOCATOR, /* sbatch, salloc and scrontab */
    S_CTX_SLURMD,
    S_CTX_JOB_SCRIPT /* with the prolog and the epilog */
} spank_context_t;

#define HAVE_S_CTX_SLURMD 1
#define HAVE_S_CTX_JOB_SCRIPT 1

/* Each with the arguments that follow it in spank_get_item. What is returned must not be changed or freed. */
typedef enum spank_item {
    S_JOB_UID,                /* uid_t * */
    S_JOB_GID,                /* gid_t * */
    S_JOB_ID,                 /* uint32_t * */
    S_JOB_STEPID,             /* uint32_t * */
    S_JOB_NNODES,             /* uint32_t * */
    S_JOB_NODEID,             /* uint32_t * */
    S_JOB_LOCAL_TASK_COUNT,   /* uint32_t * */
    S_JOB_TOTAL_TASK_COUNT,   /* uint32_t * */
    S_JOB_NCPUS,              /* uint16_t * */
    S_JOB_ARGV,               /* int *, char *** */
    S_JOB_ENV,                /* char *** */
    S_TASK_ID,                /* int * */
    S_TASK_GLOBAL_ID,         /* uint32_t * */
    S_TASK_EXIT_STATUS,       /* int * */
    S_TASK_PID,               /* pid_t * */
    S_JOB_PID_TO_GLOBAL_ID,   /* pid_t, uint32_t * */
    S_JOB_PID_TO_LOCAL_ID,    /* pid_t, uint32_t * */
    S_JOB_LOCAL_TO_GLOBAL_ID, /* uint32_t, uint32_t * */
    S_JOB_GLOBAL_TO_LOCAL_ID, /* uint32_t, uint32_t * */
    S_JOB_SUPPLEMENTARY_GIDS, /* gid_t **, int * */
    S_SLURM_VERSION,          /* char ** */
    S_SLURM_VERSION_MAJOR,    /* char ** */
    S_SLURM_VERSION_MINOR,    /* char ** */
    S_SLURM_VERSION_MICRO,    /* char ** */
    S_STEP_CPUS_PER_TASK,     /* uint32_t * */
    S_JOB_ALLOC_CORES,        /* char ** */
    S_JOB_ALLOC_MEM,          /* uint64_t *, in megabytes */
    S_STEP_ALLOC_CORES,       /* char ** */
    S_STEP_ALLOC_MEM,         /* uint64_t *, in megabytes */
    S_SLURM_RESTART_COUNT,    /* uint32_t * */
    S_JOB_ARRAY_ID,           /* uint32_t * */
    S_JOB_ARRAY_TASK_ID       /* uint32_t * */
} spank_item_t;

typedef struct spank_handle *spank_t;

/* A plugin defines any of these. Each gets the arguments from plugstack.conf, and returns 0 for success. */
typedef int(spank_f)(spank_t spank, int count, char *arguments[]);
extern spank_f slurm_spank_init, slurm_spank_init_post_opt, slurm_spank_local_user_init, slurm_spank_user_init,
    slurm_spank_task_init_privileged, slurm_spank_task_init, slurm_spank_task_post_fork, slurm_spank_task_exit,
    slurm_spank_exit, slurm_spank_job_prolog, slurm_spank_job_epilog, slurm_spank_slurmd_exit;

typedef int (*spank_opt_cb_f)(int val, const char *argument, int is_remote);

struct spank_option {
    char *name;
    char *arginfo;
    char *usage;
    int has_arg; /* 0: no argument, 1: one is required, 2: one may be given */
    int val;     /* for the callback */
    spank_opt_cb_f cb;
};

/* A plugin may list its options for srun and the nodes here, in place of registering them. */
extern struct spank_option spank_options[];
#define SPANK_OPTIONS_TABLE_END {NULL, NULL, NULL, 0, 0, NULL}
#define SPANK_OPTION_MAXLEN 75

const char *spank_strerror(spank_err_t error);
int spank_symbol_supported(const char *symbol);
int spank_remote(spank_t spank);
spank_context_t spank_context(void);
spank_err_t spank_get_item(spank_t spank, spank_item_t item, ...);

/* Only in slurm_spank_init. */
spank_err_t spank_option_register(spank_t spank, struct spank_option *option);
/* ESPANK_ERROR if the user has not given it. */
spank_err_t spank_option_getopt(spank_t spank, struct spank_option *option, char **argument);

/* The tasks' variables, in slurmstepd. */
spank_err_t spank_getenv(spank_t spank, const char *name, char *buffer, int size);
spank_err_t spank_setenv(spank_t spank, const char *name, const char *value, int overwrite);
spank_err_t spank_unsetenv(spank_t spank, const char *name);

/* Variables for the prologs and the epilogs, in the commands. Those get each name after SPANK_. */
spank_err_t spank_job_control_getenv(spank_t spank, const char *name, char *buffer, int size);
spank_err_t spank_job_control_setenv(spank_t spank, const char *name, const char *value, int overwrite);
spank_err_t spank_job_control_unsetenv(spank_t spank, const char *name);

/* Puts a wrapper before the task's command, in slurm_spank_task_init_privileged or slurm_spank_task_init. */
spank_err_t spank_prepend_task_argv(spank_t spank, int count, const char *words[]);

#define SPANK_LIKE_PRINTF __attribute__((format(printf, 1, 2)))
void slurm_error(const char *format, ...) SPANK_LIKE_PRINTF;
/* It reaches the user as an error does, but is not called one. */
void slurm_spank_log(const char *format, ...) SPANK_LIKE_PRINTF;
void slurm_info(const char *format, ...) SPANK_LIKE_PRINTF;
void slurm_verbose(const char *format, ...) SPANK_LIKE_PRINTF;
void slurm_debug(const char *format, ...) SPANK_LIKE_PRINTF;
void slurm_debug2(const char *format, ...) SPANK_LIKE_PRINTF;
void slurm_debug3(const char *format, ...) SPANK_LIKE_PRINTF;

extern const char plugin_name[], plugin_type[];
extern const unsigned int plugin_version, spank_plugin_version;

#ifdef __cplusplus
}
#endif

/* Each plugin says this once. */
#define SPANK_PLUGIN(name, version)                           \
    const char plugin_name[] = #name;                         \
    const char plugin_type[] = "spank";                       \
    const unsigned int plugin_version = SLURM_VERSION_NUMBER; \
    const unsigned int spank_plugin_version = version;

#endif
