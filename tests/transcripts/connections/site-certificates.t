With TLSType=tls/s2n the daemons show the site's certificates, and clients check them.

% slurm.conf: AuthType=auth/munge
% slurm.conf: TLSType=tls/s2n
% slurm.conf: TLSParameters=ctld_cert_file=/srv/etc/head.pem,ctld_cert_key_file=/srv/etc/head_key.pem
% slurm.conf: AuthAltTypes=auth/jwt
% slurm.conf: AuthAltParameters=jwt_key=/srv/etc/jwt.key
% slurm.conf: SlurmctldParameters=enable_configless
% slurm.conf: CommunicationParameters=NoInAddrAny,keepalivetime=600
% start: nothing

  $ new_key() { (umask 077; openssl ecparam -out $1 -name prime256v1 -genkey); }
  $ authority() { new_key $1_key.pem; openssl req -x509 -key $1_key.pem -out $1.pem -subj /CN=site; }
  $ issue() {
  >   new_key /srv/etc/$1_key.pem
  >   openssl req -new -key /srv/etc/$1_key.pem -subj /CN=$1 |
  >     openssl x509 -req -CA $2.pem -CAkey $2_key.pem -CAcreateserial -sha384 -out /srv/etc/$1.pem "${@:3}" 2>/dev/null
  > }
  $ authority ca; authority other; cp ca.pem /srv/etc/ca_cert.pem
  $ slurmctld
  *TLSType=tls/s2n cannot use /srv/etc/head.pem: No such file* (glob)
  [1]
  $ issue head other; slurmctld
  *TLSType=tls/s2n cannot use /srv/etc/head.pem: * (glob)
  [1]
  $ issue head ca -days 0; await '! openssl x509 -checkend 0 -in /srv/etc/head.pem'; slurmctld
  *TLSType=tls/s2n cannot use /srv/etc/head.pem: *valid * (glob)
  [1]
  $ issue head ca; new_key /srv/etc/head_key.pem; slurmctld
  *TLSType=tls/s2n cannot use /srv/etc/head_key.pem: *KeyMismatch (glob)
  [1]
  $ issue head ca; issue slurmd_cert ca -extfile <(echo subjectAltName=DNS:elsewhere); daemon start slurmctld

A file that calls the controller's host by another name stands for another machine.

  $ sed 's/^SlurmctldHost=head/SlurmctldHost=afar/' $SLURM_CONF > /srv/etc/afar.conf
  $ afar() { SLURM_CONF=/srv/etc/afar.conf "$@"; }
  $ afar daemon start n1; as-user user1 srun -Q -w n1 id -un
  user1
  $ ss -Hltn 'sport = :7001 or sport = :6817' | awk '{print $4}' | sort
  0.0.0.0:6817
  127.0.0.1:7001
  $ await "ss -Htno state established 'dport = :6817' | grep 'keepalive,9min'"

A client that trusts another authority goes no further, and neither does a node that is told to.

  $ mkdir stranger; cp /srv/etc/afar.conf stranger; cp other.pem stranger/ca_cert.pem
  $ SLURM_CONF=stranger/afar.conf squeue
  *Protocol authentication error: the server's certificate is refused: * (glob)
  [1]
  $ slurmd --conf-server head -N n2 --ca-cert-file other.pem
  slurmd: fatal: *the server's certificate is refused: * (glob)
  [1]
  $ slurmd --conf-server head -N n2 --ca-cert-file ca.pem; afar srun -Q -w n2 printenv SLURMD_NODENAME
  n2

A token alone will do once the certificate names the server. A new certificate needs no restart.

  $ export $(scontrol token username=user2); echo AuthInfo=socket=/srv/absent >> /srv/etc/afar.conf
  $ afar squeue
  *Munge encode failed* (glob)
  [1]
  $ issue head ca -extfile <(echo subjectAltName=IP:127.0.0.1); kill -HUP $(cat /srv/run/slurmctld.pid)
  $ afar await squeue; afar sbatch -H --parsable --wrap true; squeue -h -t pending -o %u
  3
  user2
  $ SLURM_CONF=stranger/afar.conf squeue
  *the server's certificate is refused: * (glob)
  [1]
  $ unset SLURM_JWT

With EnableIPv6 a daemon listens on both families, and with DisableIPv4 on one.

  $ restart() { sed -i "s/^CommunicationParameters=.*/CommunicationParameters=$1/" $SLURM_CONF; daemon stop slurmctld; daemon start slurmctld; }
  $ restart EnableIPv6; ss -Hltn 'sport = :6817' | awk '{print $4}'
  *:6817
  $ restart EnableIPv6,DisableIPv4; ss -Hltn 'sport = :6817' | awk '{print $4}'
  [::]:6817
