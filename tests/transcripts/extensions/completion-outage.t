What JobCompLoc cannot take waits through the outage and through a crash. The server here is a stand-in for Elasticsearch.

% start: n1
% slurm.conf: JobCompType=jobcomp/elasticsearch
% slurm.conf: JobCompLoc=http://ann:secret@127.0.0.1:9200/slurm/_doc
% server: #!/usr/bin/env python3
% server: import http.server, json
% server: class Handler(http.server.BaseHTTPRequestHandler):
% server:     def do_POST(self):
% server:         job = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
% server:         print(self.path, self.headers["Authorization"], job["jobid"], job["job_name"], job["state"], flush=True)
% server:         self.send_response(400 if job["job_name"] == "odd" else 201)
% server:         self.end_headers()
% server: http.server.HTTPServer(("127.0.0.1", 9200), Handler).serve_forever()

  $ for name in 'a"b' odd last; do sbatch -Q -W -J "$name" --wrap true; done; daemon kill slurmctld; daemon start slurmctld
  $ /srv/etc/server > taken 2> /dev/null &
  $ await 'wc -l < taken' 3; cat taken
  /slurm/_doc Basic YW5uOnNlY3JldA== 1 a"b COMPLETED
  /slurm/_doc Basic YW5uOnNlY3JldA== 2 odd COMPLETED
  /slurm/_doc Basic YW5uOnNlY3JldA== 3 last COMPLETED

A record that the server finds fault with goes to the log, and the password does not.

  $ grep -c 'has failed on this record.*JobId=2' /srv/log/slurmctld.log; grep -c secret /srv/log/slurmctld.log
  1
  0
  [1]

A file waits for its folder, and a job's name cannot forge a line of it.

  $ use() { sed -i "/^JobComp/d" /srv/etc/slurm.conf; printf '%s\n' "$@" >> /srv/etc/slurm.conf; scontrol reconfigure; }
  $ use JobCompType=jobcomp/filetxt JobCompLoc=/srv/work/later/jobs
  $ sbatch -Q -W -J $'x\nJobId=9' --wrap true; mkdir later; await 'test -s later/jobs'; grep -o 'Name=x\S*' later/jobs
  Name=x_JobId_9

  $ cat > /srv/etc/jobcomp.lua <<'END'
  > function slurm_jobcomp_log_record(job)
  >   local file = io.open("/srv/work/from-lua", "a"); file:write(job.job_id, " ", job.user_name, " ", job.exit_code, "\n"); file:close()
  > end
  > END
  $ use JobCompType=jobcomp/lua; sbatch -Q --wrap 'exit 1'; await 'cat from-lua' '5 root 256'
