Podman takes scrun for its runtime, and its container runs as a job.

% start: n1
% oci.conf: RunTimeRun="crun --cgroup-manager=disabled --root=/tmp/crun run -b %b %n.%j.%s.%t"

  $ mount -t tmpfs tmpfs /sys/fs/cgroup; mount -t tmpfs tmpfs /var/lib
  $ mkdir -p root/bin; cp /usr/bin/busybox root/bin; chroot root /bin/busybox --install /bin
  $ printf '[containers]\ndefault_ulimits = []\n[engine]\nruntime_supports_nocgroup = ["scrun"]\nconmon_env_vars = ["SLURM_CONF=%s", "PATH=%s"]\n' $SLURM_CONF $PATH > containers.conf
  $ CONTAINERS_CONF=containers.conf timeout 60 podman --runtime /srv/bin/scrun --storage-driver vfs --cgroup-manager cgroupfs --events-backend none \
  >   run --rm --cgroups disabled --network host -e SCRUN_JOB_NAME=boxed --rootfs $PWD/root sh -c 'echo $SLURM_JOB_ID $SLURM_JOB_NAME; exit 3' 2>&1 | sort; echo $PIPESTATUS
  1 boxed
  srun: error: n1: task 0: Exited with exit code 3
  3
