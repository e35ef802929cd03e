Reports are current at once. Under `PrivateData=usage`, users see their own usage, and coordinators their accounts'.

% with: accounting
% slurmdbd.conf: PrivateData=usage

  $ sacctmgr -i add account art,bio > /dev/null
  $ sacctmgr -i add user user1,user3 account=art > /dev/null; sacctmgr -i add user user2 account=bio > /dev/null
  $ sacctmgr -i add coordinator account=art names=user3 > /dev/null
  $ as-user user1 sbatch -Q -A art --wrap 'sleep 100'; as-user user2 sbatch -Q -A bio --wrap 'sleep 100'
  $ top='sreport -nP user top start=now-1hour end=now+1hour format=login,account'
  $ await "$top | sort | paste -sd' '" 'user1|art user2|bio'
  $ as-user user2 $top
  user2|bio
  $ as-user user3 $top
  user1|art
  $ as-user user2 sreport -nP job sizesbyaccount flatview printjobcount grouping=individual start=now-1hour end=now+1hour
  test|bio|1|1|100.00%
  $ as-user user2 sreport cluster utilization
  sreport: error: Access/permission denied
  [1]

`DisableCoordDBD` leaves a coordinator what any user sees, of usage and of jobs.

  $ sed -i 's/^PrivateData=.*/PrivateData=usage,jobs/' /srv/etc/slurmdbd.conf; sacctmgr reconfigure
  $ as-user user3 sacct -a -X -nP -o user
  user1
  $ echo DisableCoordDBD=yes >> /srv/etc/slurmdbd.conf; sacctmgr reconfigure
  $ as-user user3 sacct -a -X -nP -o user; as-user user3 $top
  $ as-user user2 sacct -a -X -nP -o user
  user2

Commands can come from the input.

  $ printf 'parsable2\ntime hours\nuser top users=user1 start=now-1hour end=now+1hour format=login,used\ntime\n' | sreport -n
  sreport: parsable2
  sreport: time hours
  sreport: user top users=user1 start=now-1hour end=now+1hour format=login,used
  user1|0
  sreport: time
  too few arguments for keyword:time
  sreport: 
  [1]
