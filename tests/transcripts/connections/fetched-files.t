What a controller hands out, whom a host believes, and how it finds a controller.

% slurm.conf: AuthType=auth/munge
% slurm.conf: SlurmctldParameters=enable_configless
% slurm.conf: Prolog=prolog.sh
% slurm.conf: Epilog=jwt.key.link
% slurm.conf: Include %c-*.conf
% test-a.conf: Include deep.conf
% deep.conf: MaxArraySize=77
% gres.conf: Include devices.conf
% devices.conf: # None.
% stray.conf: # Nothing names it.
% prolog.sh: #!/bin/sh
% prolog.sh: echo "$0" > /srv/work/prolog.out
% bare: #!/bin/sh
% bare: exec env -u SLURM_CONF unshare --mount sh -c 'mount -t tmpfs none /srv/etc && exec "$@"' sh "$@"
% start: nothing

Every name is looked up at a name server of this case's own. It has the records of one domain, too many for a datagram.

  $ PATH=$PATH:/srv/etc
  $ printf 'nameserver 127.0.0.1\nsearch other.test lab.test\n' > resolv.conf; mount --bind resolv.conf /etc/resolv.conf
  $ cat > dns.py <<'END'
  > import socketserver, struct, threading
  > def name(text): return b''.join(bytes([len(label)]) + label.encode() for label in text.split('.')) + b'\0'
  > def answer(query, truncated):
  >     question = query[12:query.index(0, 12) + 5]
  >     known = question == name('_slurmctld._tcp.lab.test') + struct.pack('>HH', 33, 1)
  >     records = [(20, 6900), (10, 6817), (0, 6899)] if known and not truncated else []
  >     flags = 0x8183 if not known else 0x8380 if truncated else 0x8180
  >     packet = query[:2] + struct.pack('>5H', flags, 1, len(records), 0, 0) + question
  >     for priority, port in records:
  >         data = struct.pack('>3H', priority, 0, port) + name('head')
  >         packet += struct.pack('>3HIH', 0xc00c, 33, 1, 60, len(data)) + data
  >     return packet
  > class Udp(socketserver.BaseRequestHandler):
  >     def handle(self): self.request[1].sendto(answer(self.request[0], True), self.client_address)
  > class Tcp(socketserver.StreamRequestHandler):
  >     def handle(self):
  >         packet = answer(self.rfile.read(int.from_bytes(self.rfile.read(2), 'big')), False)
  >         self.wfile.write(struct.pack('>H', len(packet)) + packet)
  > threading.Thread(target=socketserver.UDPServer(('127.0.0.1', 53), Udp).serve_forever).start()
  > socketserver.TCPServer(('127.0.0.1', 53), Tcp).serve_forever()
  > END
  $ bare sinfo
  sinfo: error: /etc/slurm/slurm.conf: cannot read it: * (glob)
  sinfo: fatal: Unable to process configuration file
  [1]
  $ python3 dns.py 2>/dev/null &
  $ await 'ss -Hltn sport = :53 | grep .'

A node waits for its controller. Neither a secret nor a file that nothing names is sent, and modes are kept.

  $ chmod 700 /srv/etc/prolog.sh; ln -s jwt.key /srv/etc/jwt.key.link
  $ bare slurmd -N n1 2>early.log & starter=$!
  $ await 'grep "cannot reach slurmctld at head:6899" early.log'
  $ daemon start slurmctld; wait $starter
  $ (cd /run/slurm/conf && stat -c '%a %n' *)
  644 cgroup.conf
  644 deep.conf
  644 devices.conf
  644 gres.conf
  700 prolog.sh
  644 slurm.conf
  644 test-a.conf
  $ grep -c 'jwt.key.link: enable_configless does not send it' /srv/log/slurmctld.log
  1

After SIGHUP the node has what the controller has, and no more.

  $ sed -i /^Epilog/d $SLURM_CONF; rm /srv/etc/gres.conf; daemon stop slurmctld; daemon start slurmctld
  $ kill -HUP $(cat /srv/run/slurmd-n1.pid); await 'grep "read the configuration again" /srv/log/slurmd-n1.log'
  $ echo $(ls /run/slurm/conf)
  cgroup.conf deep.conf prolog.sh slurm.conf test-a.conf
  $ bare as-user user1 srun -Q -w n1 true; cat prolog.out
  /srv/spool/n1/conf-cache/prolog.sh

A command prefers the copy on its host, then the variable, then DNS. It leaves nothing behind.

  $ SLURM_CONF_SERVER=head:1 bare sinfo -h -o %P
  main*
  $ rm /run/slurm/conf
  $ SLURM_CONF_SERVER=head:1 bare sinfo
  sinfo: error: cannot fetch the configuration: cannot reach slurmctld at head:1: * (glob)
  sinfo: fatal: Unable to process configuration file
  [1]
  $ SLURM_CONF_SERVER='[::1]:1, head' bare as-user user1 sinfo -h -o %P; bare as-user user1 sinfo -h -o %P; ls /tmp
  main*
  main*
  $ slurmd --conf-server head:port
  slurmd: fatal: "head:port" is no list of controllers such as * (glob)
  [1]
  $ slurmd --conf-server head --authinfo socket=/srv/absent
  slurmd: fatal: *Munge decode failed: */srv/absent* (glob)
  [1]

A user can get only the files that all may read, which one in a closed folder is not.

  $ mkdir -m 700 closed; touch closed/gres.conf; ln -s $PWD/closed/gres.conf /srv/etc; scontrol reconfigure
  $ install -d -o user1 mine; RUNTIME_DIRECTORY=$PWD/mine bare as-user user1 sackd
  $ echo $(ls mine/conf); kill $(cat mine/sackd.pid)
  cgroup.conf deep.conf slurm.conf test-a.conf

A controller that runs as an ordinary user is not believed, whatever its files say, unless the host names that user.

  $ install -d -o user2 theirs
  $ printf '%s\n' ClusterName=theirs 'SlurmctldHost=head' SlurmctldPort=6900 SlurmUser=user2 StateSaveLocation=$PWD/theirs \
  >   SlurmctldPidFile=$PWD/theirs/pid SlurmctldParameters=enable_configless NodeName=x 'PartitionName=theirs Nodes=x' > theirs/my.conf
  $ as-user user2 slurmctld -f theirs/my.conf 2>/dev/null
  $ slurmd --conf-server head:6900 -N x
  slurmd: fatal: *the server runs as uid 5002, not SlurmUser* (glob)
  [1]
  $ SLUICE_SLURM_USER=user2 SLURM_CONF_SERVER=head:6900 bare sinfo -h -o %P
  theirs

DNS's order is that of priority. Without the parameter a controller hands out nothing.

  $ SLUICE_SLURM_USER=user2 bare sinfo -h -o %P
  main*
  $ sed -i /enable_configless/d $SLURM_CONF; daemon stop slurmctld; daemon start slurmctld
  $ slurmd --conf-server head -N n2
  slurmd: fatal: cannot fetch the configuration: ConfigLess mode is disabled * (glob)
  [1]
