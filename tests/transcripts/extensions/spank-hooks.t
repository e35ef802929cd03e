A plugin's hooks are called in every context, in order, with the rights and the items that each should have.

% start: none
% trace.c: #define _GNU_SOURCE
% trace.c: #include <stdio.h>
% trace.c: #include <stdlib.h>
% trace.c: #include <string.h>
% trace.c: #include <sys/stat.h>
% trace.c: #include <unistd.h>
% trace.c: #include <slurm/spank.h>
% trace.c: SPANK_PLUGIN(trace, 1);
% trace.c: static const char *failing = "";
% trace.c: static int given(int val, const char *text, int is_remote) { failing = strdup(text); return 0; }
% trace.c: static struct spank_option option = {"mark", "TEXT", "Leave a mark.", 1, 0, given};
% trace.c: static int note(spank_t spank, const char *hook) {
% trace.c:   const char *contexts[] = {"", "local", "remote", "allocator", "slurmd", "script"};
% trace.c:   char path[64], *mark = NULL; unsigned job = 0, rank; int status;
% trace.c:   snprintf(path, sizeof path, "/srv/work/%s", contexts[spank_context()]);
% trace.c:   FILE *file = fopen(path, "a"); chmod(path, 0666);
% trace.c:   spank_get_item(spank, S_JOB_ID, &job);
% trace.c:   fprintf(file, "%s uid=%d/%d job=%u", hook, getuid(), geteuid(), job);
% trace.c:   if (!spank_get_item(spank, S_TASK_GLOBAL_ID, &rank)) fprintf(file, " rank=%u", rank);
% trace.c:   if (!spank_get_item(spank, S_TASK_EXIT_STATUS, &status)) fprintf(file, " status=%d", status);
% trace.c:   if (!spank_option_getopt(spank, &option, &mark)) fprintf(file, " mark=%s", mark);
% trace.c:   fputs("\n", file); fclose(file);
% trace.c:   if (!strcmp(hook, "init")) spank_option_register(spank, &option);
% trace.c:   if (!strcmp(hook, "init_post_opt")) spank_job_control_setenv(spank, "NOTE", "for scripts", 1);
% trace.c:   if (!strcmp(hook, "local_user_init")) setenv("FROM_SRUN", "1", 1);
% trace.c:   if (!strcmp(hook, "user_init")) { spank_setenv(spank, "FROM_NODE", "2", 1); spank_unsetenv(spank, "SECRET"); }
% trace.c:   if (!strcmp(hook, "task_init")) spank_prepend_task_argv(spank, 2, (const char *[]){"env", "WRAPPED=3"});
% trace.c:   if (!strcmp(hook, "init_post_opt") || !strcmp(hook, "task_init_privileged")) fopen("/etc/passwd", "r");
% trace.c:   if (mark && !strcmp(hook, "task_init")) spank_setenv(spank, "MARK", mark, 1);
% trace.c:   if (mark && !strcmp(mark, "shell") && !strcmp(hook, "user_init") && !system("kill $$; sleep 1000")) return -1;
% trace.c:   if (mark && !strcmp(mark, "say") && !strcmp(hook, "user_init")) slurm_spank_log("%s to you", "hello");
% trace.c:   return !strcmp(mark ? mark : failing, hook) ? -1 : 0;
% trace.c: }
% trace.c: #define HOOK(name) int slurm_spank_##name(spank_t spank, int count, char **words) { return note(spank, #name); }
% trace.c: HOOK(init) HOOK(init_post_opt) HOOK(local_user_init) HOOK(user_init) HOOK(task_init_privileged) HOOK(task_init)
% trace.c: HOOK(task_post_fork) HOOK(task_exit) HOOK(exit) HOOK(job_prolog) HOOK(job_epilog) HOOK(slurmd_exit)
% slurm.conf: Prolog=/srv/etc/prolog
% slurm.conf: PluginDir=/nowhere:/srv/etc
% prolog: #!/bin/sh
% prolog: echo "$SPANK_NOTE" > /srv/work/note

  $ gcc -shared -fPIC -I /srv/include -o /srv/etc/trace.so /srv/etc/trace.c; mkdir /srv/etc/plugstack.d
  $ printf 'optional absent.so\r\nRequired  trace.so\r\n' > /srv/etc/plugstack.d/a.conf
  $ echo 'include /srv/etc/plugstack.d/*.conf' > /srv/etc/plugstack.conf; scontrol reconfigure; daemon start n1
  $ SECRET=0 as-user user1 srun -Q --mark=here sh -c 'echo $SECRET $FROM_SRUN $FROM_NODE $WRAPPED; exit 1' 2> /dev/null; await-idle
  1 2 3
  $ cat local remote script note
  init uid=5001/5001 job=0
  init_post_opt uid=5001/5001 job=0 mark=here
  local_user_init uid=5001/5001 job=1 mark=here
  exit uid=5001/5001 job=1
  init uid=0/0 job=1
  init_post_opt uid=0/0 job=1 mark=here
  user_init uid=0/5001 job=1 mark=here
  task_(post_fork|init_privileged) uid=0/0 job=1 rank=0.* (re)
  task_(post_fork|init_privileged) uid=0/0 job=1 rank=0.* (re)
  task_init uid=5001/5001 job=1 rank=0 mark=here
  task_exit uid=0/0 job=1 rank=0 status=256 mark=here
  exit uid=0/0 job=1
  job_prolog uid=0/0 job=1 mark=here
  job_epilog uid=0/0 job=1 mark=here
  for scripts
  $ sbatch -Q -W --export=NONE --mark=say --wrap 'echo $WRAPPED'; cut -d ' ' -f 1 allocator; cat slurm-2.out
  init
  init_post_opt
  exit
  slurmstepd: hello to you
  3
  $ sbatch --help | grep -A 1 -e --mark | xargs | cut -d ' ' -f 1-4
  --mark=TEXT Leave a mark.

Each component has its own options. No task gets a plugin's descriptors, and what a hook starts gets signals.

  $ daemon start n2; srun -Q -w n1 --mark=a printenv MARK : -w n2 --mark=b printenv MARK : -w n2 sh -c 'echo none$MARK' | sort
  a
  b
  none
  $ srun -Q -w n1 --mark=shell ls -l /proc/self/fd | grep -c passwd; daemon stop n2; scontrol update node=n2 state=down reason=off
  0

A failure stops the launch and not the node, except in the prolog.

  $ for hook in init_post_opt local_user_init user_init task_init_privileged task_post_fork task_init; do
  >   srun -Q --mark=$hook echo ran 2>&1 | grep -oE "ran|$hook\(\) failed"
  > done; await-idle; sinfo -h -n n1 -o %T
  init_post_opt() failed
  local_user_init() failed
  user_init() failed
  task_init_privileged() failed
  task_post_fork() failed
  task_init() failed
  idle
  $ sbatch -Q --mark=job_prolog --wrap true; await 'sinfo -h -n n1 -o %T' drained
  $ daemon stop n1; cut -d ' ' -f 1 slurmd | uniq
  init
  slurmd_exit
