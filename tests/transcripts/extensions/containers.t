With oci.conf, --container runs each task in a real OCI runtime. So does scrun, for a caller that takes it for one.

% start: n1 n2
% oci.conf: RunTimeRun="crun --cgroup-manager=disabled --root=/tmp/crun-%U run -b %b %n.%u.%j.%s.%t"
% oci.conf: RunTimeKill="crun --root=/tmp/crun-%U kill -a %n.%u.%j.%s.%t SIGKILL"
% oci.conf: RunTimeDelete="crun --root=/tmp/crun-%U delete --force %n.%u.%j.%s.%t"
% oci.conf: EnvExclude="^SECRET="

crun refuses a machine with both versions of cgroups, so it sees none.

  $ mount -t tmpfs tmpfs /sys/fs/cgroup
  $ mkdir -p "it's"/root/{bin,proc,dev,sys,var/run/slurm}; ln -s "it's" bundle; cp /usr/bin/busybox bundle/root/bin
  $ chroot bundle/root /bin/busybox --install /bin; echo inside > bundle/root/marker
  $ cat > bundle/config.json <<'END'
  > {"ociVersion": "1.0.0", "root": {"path": "root"}, "annotations": {"a": "b"},
  >  "process": {"cwd": "/", "args": ["sh", "-c", "cat /marker; exit 4"], "env": ["OWN=own", "PATH=/bin"], "user": {"uid": 0, "gid": 0}},
  >  "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"}, {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"}],
  >  "linux": {"namespaces": [{"type": "pid"}, {"type": "mount"}]}}
  > END
  $ SECRET=no srun -Q -N2 --container "it's" sh -c 'echo $SLURM_PROCID $$ $(cat /marker) $OWN $SECRET "$1"' - "a 'b" | sort
  0 1 inside own a 'b
  1 1 inside own a 'b
  $ sbatch -Q -W --container bundle --container-id=box --wrap 'cat /marker; exit 3'; echo $?; cat slurm-2.out
  3
  inside
  $ scontrol show job 2 | grep Container
     Container=/srv/work/bundle ContainerID=box
  $ srun -Q --container absent true 2>&1 | head -n 1
  slurmstepd: error: cannot start the container: /srv/work/absent/config.json: No such file or directory

A cancelled job leaves no container.

  $ sbatch -Q --container bundle --wrap 'touch /started; sleep 1000'; await 'test -e bundle/root/started'
  $ scancel 4; await-idle; crun --root=/tmp/crun-0 list -q

A user's container runs with the user's rights.

  $ cp -rL bundle own; chown -R user1: own
  $ jq '.linux += {uidMappings: [{containerID: 0, hostID: 5001, size: 1}], gidMappings: [{containerID: 0, hostID: 5001, size: 1}]}
  >   | .linux.namespaces += [{type: "user"}]' bundle/config.json > own/config.json
  $ as-user user1 srun -Q --container own touch /made; stat -c %U own/root/made
  user1

scrun goes through the operations of the OCI specification.

  $ scrun() { command scrun --root /tmp/scrun "$@"; }; export -f scrun
  $ scrun create -b bundle --pid-file pid box > box.out 2>&1 < /dev/null; scrun state box | jq -c '[.status, .annotations]'
  ["created",{"a":"b"}]
  $ squeue -h -o '%j %T'; scrun start box; await 'scrun state box | jq -r .status' stopped; head -n 1 box.out
  scrun RUNNING
  inside
  $ await "! kill -0 $(cat pid)"; scrun delete box; scrun state box
  scrun: error: container box does not exist
  [1]

scrun.lua can move the bundle.

  $ cat > /srv/etc/scrun.lua <<'END'
  > function slurm_scrun_stage_in(id, bundle)
  >   local status = slurm.remote_command("cp -rL " .. bundle .. " /tmp/moved; echo moved > /tmp/moved/root/marker")
  >   slurm.set_bundle_path("/tmp/moved"); return status
  > end
  > function slurm_scrun_stage_out(id, bundle) return (slurm.allocator_command("rm -r " .. bundle)) end
  > END
  $ scrun create -b bundle box > box.out 2>&1 < /dev/null; scrun start box; await-idle; head -n 1 box.out; ls /tmp | grep -c moved
  moved
  0
  [1]
  $ rm /srv/etc/scrun.lua; scrun delete box; scrun create -b bundle box > /dev/null 2>&1 < /dev/null; scrun kill box; await-idle

A runtime can also create, start and be asked.

  $ cat > /srv/etc/oci.conf <<'END'
  > RunTimeCreate="crun --cgroup-manager=disabled --root=/tmp/crun-0 create -b %b %n.%j.%s.%t"
  > RunTimeStart="crun --cgroup-manager=disabled --root=/tmp/crun-0 start %n.%j.%s.%t"
  > RunTimeQuery="crun --cgroup-manager=disabled --root=/tmp/crun-0 state %n.%j.%s.%t"
  > RunTimeDelete="crun --cgroup-manager=disabled --root=/tmp/crun-0 delete --force %n.%j.%s.%t"
  > END
  $ daemon stop n1; daemon start n1; srun -Q -w n1 --container bundle sh -c 'cat /marker; exit 2' 2> /dev/null
  inside
  [2]
