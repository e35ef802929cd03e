/* The PAM module that asks `sluice adopt` about a login, and does what only the login's own process can.
 *
 * That program answers with lines: any of "say TEXT", "log TEXT" and "enter FILE", and then "allow", "ignore" or "deny".
 * Without such an answer the login is denied. It declares what it needs of PAM, so that it builds without PAM's headers.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

enum { PAM_SUCCESS = 0, PAM_PERM_DENIED = 6, PAM_IGNORE = 25 };
enum { PAM_SERVICE = 1, PAM_USER = 2 };
enum { PAM_ERROR_MSG = 3 };
enum { MOST_OPTIONS = 32, FIXED_WORDS = 6 };

typedef struct pam_handle pam_handle_t;
int pam_get_item(const pam_handle_t *pam, int item, const void **value);
int pam_prompt(pam_handle_t *pam, int style, char **response, const char *format, ...);
void pam_syslog(const pam_handle_t *pam, int priority, const char *format, ...);

static const char *after(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

static const char *find_program(int count, const char **options) {
    for (int place = 0; place < count; place++)
        if (after(options[place], "sluice=/")) return after(options[place], "sluice=");
    return access("/usr/bin/sluice", X_OK) == 0 ? "/usr/bin/sluice" : "/usr/local/bin/sluice";
}

/* Gives the program's output, or NULL. */
static FILE *ask(const char *service, const char *user, int count, const char **options, pid_t *child) {
    char pid[16], *setting = NULL;
    snprintf(pid, sizeof pid, "%d", getpid());
    const char *program = find_program(count, options), *config = secure_getenv("SLURM_CONF");
    const char *words[FIXED_WORDS + MOST_OPTIONS + 1] = {"sluice", "adopt", "--", service, user, pid};
    int ends[2];
    if (count > MOST_OPTIONS || pipe2(ends, O_CLOEXEC) != 0) return NULL;
    memcpy(words + FIXED_WORDS, options, count * sizeof *options);
    if (config && asprintf(&setting, "SLURM_CONF=%s", config) < 0) setting = NULL;
    char *variables[] = {setting, NULL};

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    int error = posix_spawn(child, program, &actions, NULL, (char **)words, variables);
    posix_spawn_file_actions_destroy(&actions);
    free(setting);
    close(ends[1]);
    FILE *answer = error == 0 ? fdopen(ends[0], "r") : NULL;
    if (!answer) close(ends[0]);
    return answer;
}

static int enter(const char *file) {
    int namespace = open(file, O_RDONLY | O_CLOEXEC);
    int entered = namespace >= 0 && setns(namespace, CLONE_NEWNS) == 0;
    if (namespace >= 0) close(namespace);
    return entered;
}

int pam_sm_acct_mgmt(pam_handle_t *pam, int flags, int count, const char **options) {
    (void)flags;
    const void *service = NULL, *user = NULL;
    pam_get_item(pam, PAM_SERVICE, &service);
    pam_get_item(pam, PAM_USER, &user);
    if (!service || !user) return PAM_PERM_DENIED;
    /* Whatever has become of Sluice, root can log in to mend it. */
    if (strcmp(user, "root") == 0) return PAM_SUCCESS;

    pid_t child;
    FILE *answer = ask(service, user, count, options, &child);
    if (!answer) {
        pam_syslog(pam, LOG_ERR, "cannot run %s", find_program(count, options));
        return PAM_PERM_DENIED;
    }
    int verdict = PAM_PERM_DENIED, is_in_place = 1;
    char line[4096];
    while (fgets(line, sizeof line, answer)) {
        line[strcspn(line, "\n")] = '\0';
        if (after(line, "say ")) pam_prompt(pam, PAM_ERROR_MSG, NULL, "%s", after(line, "say "));
        if (after(line, "log ")) pam_syslog(pam, LOG_INFO, "%s", after(line, "log "));
        if (after(line, "enter ")) is_in_place = enter(after(line, "enter "));
        if (strcmp(line, "allow") == 0) verdict = PAM_SUCCESS;
        if (strcmp(line, "ignore") == 0) verdict = PAM_IGNORE;
    }
    fclose(answer);
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR) {}
    if (!is_in_place) pam_syslog(pam, LOG_ERR, "cannot enter the job's mount namespace");
    return is_in_place ? verdict : PAM_PERM_DENIED;
}
