//! The edits that concern a job's request alone. Who may make them is for the controller to say.

use super::{JobRequest, ResourceRequest};
use crate::Text;
use crate::message::JobEdit;

impl JobRequest {
    /// What can be changed at any time. Returns whether the edit was one of those.
    pub fn edit_labels(&mut self, edit: &JobEdit) -> bool {
        match edit.clone() {
            JobEdit::Name(name) => self.name = name,
            JobEdit::Comment(text) => self.comment = text,
            JobEdit::AdminComment(text) => self.admin_comment = text,
            JobEdit::Extra(text) => self.extra = text,
            JobEdit::Wckey(key) => self.wckey = key,
            JobEdit::Qos(qos) => self.qos = qos,
            JobEdit::Nice(nice) => self.nice = Some(nice),
            JobEdit::SiteFactor(factor) => self.site_factor = Some(factor),
            JobEdit::Requeue(may) => self.requeue = Some(may),
            JobEdit::OutlivesNodes(does) => self.outlives_nodes = does,
            JobEdit::MailTypes(types) => self.mail_types = Some(types),
            JobEdit::MailUser(address) => self.mail_user = address,
            JobEdit::TimeMin(least) => self.time_min = Some(least),
            _ => return false,
        }
        true
    }

    /// What can be changed until the job starts. Returns whether the edit was one of those.
    pub fn edit_plans(&mut self, edit: &JobEdit) -> bool {
        match edit.clone() {
            JobEdit::Account(account) => {
                self.has_default_account = account.is_none();
                self.account = account.map(|account| account.to_lowercase().into());
            }
            JobEdit::Reservations(reservations) => self.reservations = reservations.into(),
            JobEdit::Partitions(partitions) => {
                self.has_default_partition = partitions.is_empty();
                self.partitions = partitions.into();
            }
            JobEdit::Reboot(reboot) => self.reboot = reboot,
            JobEdit::WaitAllNodes(waits) => self.wait_all_nodes = Some(waits),
            JobEdit::Begin(begin) => self.begin = Some(begin),
            JobEdit::Deadline(deadline) => self.deadline = Some(deadline),
            JobEdit::WorkDir(path) => {
                self.launch.work_dir = Text::from(self.launch.work_dir.as_path().join(path.as_path()))
            }
            JobEdit::Stdin(path) => self.launch.stdin = path,
            JobEdit::Stdout(path) => self.launch.stdout = path,
            JobEdit::Stderr(path) => self.launch.stderr = path,
            edit => return edit_resources(self.resources.make_mut(), edit),
        }
        true
    }
}

fn edit_resources(resources: &mut ResourceRequest, edit: JobEdit) -> bool {
    match edit {
        JobEdit::Nodes(count) => {
            // A job has a task on each node at least.
            resources.tasks = resources.tasks.map(|tasks| tasks.max(count.min));
            resources.nodes = Some(count);
        }
        JobEdit::Tasks(tasks) => resources.tasks = Some(tasks),
        JobEdit::Cpus(cpus) => resources.tasks = Some(cpus.div_ceil(resources.cpus_per_task.unwrap_or(1).max(1))),
        JobEdit::CpusPerTask(cpus) => resources.cpus_per_task = Some(cpus),
        JobEdit::TasksPerNode(tasks) => resources.tasks_per_node = Some(tasks),
        JobEdit::MinCpusPerNode(cpus) => resources.min_cpus_per_node = Some(cpus),
        JobEdit::SocketsPerNode(sockets) => resources.sockets_per_node = Some(sockets),
        JobEdit::CoresPerSocket(cores) => resources.cores_per_socket = Some(cores),
        JobEdit::ThreadsPerCore(threads) => resources.threads_per_core = Some(threads),
        JobEdit::Memory(memory) => resources.memory = Some(memory),
        JobEdit::TmpDisk(size) => resources.tmp_disk = Some(size),
        JobEdit::RequiredNodes(nodes) => resources.required_nodes = nodes,
        JobEdit::ExcludedNodes(nodes) => resources.excluded_nodes = nodes,
        JobEdit::Constraint(features) => resources.constraint = features,
        JobEdit::Prefer(features) => resources.prefer = features,
        JobEdit::Licences(licences) => resources.licences = licences,
        JobEdit::Gres(edit) => edit.apply(resources),
        JobEdit::Sharing(sharing) => resources.sharing = Some(sharing),
        JobEdit::Contiguous(contiguous) => resources.contiguous = contiguous,
        JobEdit::Switches(leaves, patience) => {
            let limit = resources.switches.get_or_insert_default();
            (limit.leaves, limit.patience) = (leaves, patience.unwrap_or(limit.patience));
        }
        JobEdit::SwitchWait(patience) => resources.switches.get_or_insert_default().patience = patience,
        JobEdit::McsLabel(label) => resources.mcs_label = label,
        JobEdit::SetAside(amount) => resources.set_aside = amount,
        _ => return false,
    }
    true
}
