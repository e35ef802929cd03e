//! Clients that wait. A commit wakes only those that watch what it changed, and each then reads the new snapshot.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::sync::Mutex;

use sluice_core::{Attendance, Attended, Caller, Cluster};
use sluice_model::message::{Event, Reply, Request, Succession, Watch};
use sluice_model::{Cause, JobId, JobState, Record, RecordKey, Write};
use sluice_protocol::{Error, Receiver, Sender};
use tokio::sync::broadcast;

use crate::connection::send;
use crate::context::{Context, lock};
use crate::engine::Input;

/// How many notices may wait for a client that is not reading.
const BACKLOG: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Topic {
    Record(Attended),
    /// Any change to a job or its steps.
    Room(JobId),
}

/// A message is an event to pass on, or `None` for a change of the record.
#[derive(Default)]
pub(crate) struct Topics(Mutex<HashMap<Topic, broadcast::Sender<Option<Event>>>>);

struct Subscription<'a> {
    topics: &'a Topics,
    topic: Topic,
    messages: broadcast::Receiver<Option<Event>>,
}

impl Topics {
    pub fn announce(&self, writes: &[Write]) {
        let topics = lock(&self.0);
        let announce = |topic| _ = topics.get(&topic).map(|watchers| watchers.send(None));
        for write in writes.iter().take_while(|_| !topics.is_empty()) {
            match write {
                Write::Put(RecordKey::Job(id), _) | Write::Delete(RecordKey::Job(id)) => {
                    announce(Topic::Record(Attended::job(*id)));
                    announce(Topic::Room(*id));
                }
                Write::Delete(RecordKey::Step(id)) => {
                    announce(Topic::Record(Attended::step(*id)));
                    announce(Topic::Room(id.run.job));
                }
                _ => {}
            }
            if let Write::Put(_, Record::Job(job)) = write
                && let Some(part) = job.array.as_ref().filter(|_| job.has_ended())
            {
                announce(Topic::Record(Attended::job(part.array)));
            }
        }
    }

    pub fn announce_all(&self) {
        lock(&self.0).values().for_each(|watchers| _ = watchers.send(None));
    }

    pub fn tell(&self, attended: Attended, event: Event) {
        if let Some(watchers) = lock(&self.0).get(&Topic::Record(attended)) {
            _ = watchers.send(Some(event));
        }
    }

    fn subscribe(&self, topic: Topic) -> Subscription<'_> {
        let messages = lock(&self.0).entry(topic).or_insert_with(|| broadcast::Sender::new(BACKLOG)).subscribe();
        Subscription { topics: self, topic, messages }
    }
}

impl Drop for Subscription<'_> {
    fn drop(&mut self) {
        let mut topics = lock(&self.topics.0);
        // Let go under the lock, so that of two that leave together one sees that it is the last.
        self.messages = broadcast::channel(1).1;
        if topics.get(&self.topic).is_some_and(|watchers| watchers.receiver_count() == 0) {
            topics.remove(&self.topic);
        }
    }
}

pub(crate) async fn serve(
    context: &Context,
    caller: &Caller,
    watch: Watch,
    receiver: &mut Receiver,
    sender: &mut Sender,
) -> Result<(), Error> {
    let Watch::Attend(job, step) = watch else { return follow(context, caller, &watch, receiver, sender).await };
    let attended = Attended { job, step };
    if let Err(cause) = context.snapshot().may_attend(caller, attended) {
        return send(sender, &Reply::Refused(cause.into())).await;
    }
    _ = context.inputs.send(Input::Attend(attended, Attendance::Present)).await;
    let outcome = follow(context, caller, &watch, receiver, sender).await;
    let attendance = match &outcome {
        Err(Error::TimedOut) => Attendance::Unknown,
        Err(Error::Io(error))
            if !matches!(
                error.kind(),
                ErrorKind::ConnectionReset | ErrorKind::BrokenPipe | ErrorKind::UnexpectedEof
            ) =>
        {
            Attendance::Unknown
        }
        _ => Attendance::Left,
    };
    _ = context.inputs.send(Input::Attend(attended, attendance)).await;
    outcome
}

async fn follow(
    context: &Context,
    caller: &Caller,
    watch: &Watch,
    receiver: &mut Receiver,
    sender: &mut Sender,
) -> Result<(), Error> {
    let mut subscription = context.topics.subscribe(match *watch {
        Watch::End(job) | Watch::Start(job) | Watch::Prologs(job) | Watch::Boots(job) => {
            Topic::Record(Attended::job(job))
        }
        Watch::Attend(job, step) => Topic::Record(Attended { job, step }),
        Watch::Room(job, _) => Topic::Room(job),
        Watch::Feed(ref request) => return crate::feed::serve(context, caller, request, receiver, sender).await,
    });
    let mut last_said = None;
    loop {
        match look(&context.snapshot(), caller, watch) {
            Err(cause) => return send(sender, &Reply::Refused(cause.into())).await,
            Ok(Sight::Over(event)) => {
                event.map_or(Ok(()), |event| sender.queue(&Reply::Event(event)))?;
                return send(sender, &Reply::End).await;
            }
            Ok(Sight::Standing(event)) if last_said != Some(std::mem::discriminant(&event)) => {
                last_said = Some(std::mem::discriminant(&event));
                send(sender, &Reply::Event(event)).await?;
            }
            Ok(Sight::Standing(_) | Sight::Nothing) => {}
        }
        tokio::select! {
            message = subscription.messages.recv() => if let (Ok(Some(event)), Watch::Attend(..)) = (message, watch) {
                send(sender, &Reply::Event(event)).await?;
            },
            request = receiver.receive() => heed(context, request?, sender).await?,
        }
    }
}

/// A watching client only asks who leads, so anything else is its going away.
pub(crate) async fn heed(context: &Context, request: Option<Request>, sender: &mut Sender) -> Result<(), Error> {
    let Some(Request::Succession(Succession::Inquire)) = request else { return Err(Error::Closed) };
    context.term.be_sure().await;
    crate::succession::answer(context, Succession::Inquire, sender).await
}

enum Sight {
    Nothing,
    /// Said once, however often it is seen.
    Standing(Event),
    Over(Option<Event>),
}

fn look(cluster: &Cluster, caller: &Caller, watch: &Watch) -> Result<Sight, Cause> {
    Ok(match *watch {
        Watch::End(job) => cluster.ending(caller, job)?.map_or(Sight::Nothing, |event| Sight::Over(Some(event))),
        Watch::Start(job) => match cluster.progress(caller, job)? {
            Event::Queued(_) => Sight::Nothing,
            event => Sight::Over(Some(event)),
        },
        Watch::Prologs(job) => match cluster.progress(caller, job)? {
            Event::Started(_) if cluster.awaits_prologs(job) => Sight::Nothing,
            event @ Event::Ended(..) => Sight::Over(Some(event)),
            _ => Sight::Over(None),
        },
        Watch::Boots(job) => match cluster.progress(caller, job)? {
            Event::Started(_) if cluster.has_booting_nodes(job) => Sight::Nothing,
            _ => Sight::Over(None),
        },
        Watch::Attend(job, None) => match cluster.progress(caller, job)? {
            event @ Event::Ended(..) => Sight::Over(Some(event)),
            event => Sight::Standing(event),
        },
        Watch::Attend(job, step) => {
            match (cluster.may_attend(caller, Attended { job, step })?, cluster.progress(caller, job)?) {
                (true, _) => Sight::Nothing,
                (false, event @ Event::Ended(..)) => Sight::Over(Some(event)),
                (false, _) => Sight::Over(Some(Event::Ended(JobState::Completed, None))),
            }
        }
        Watch::Feed(_) => Sight::Nothing,
        Watch::Room(job, ref step) => match cluster.plan_step(caller, job, step) {
            Err(Cause::NodesBusy | Cause::Disabled) => Sight::Nothing,
            _ => Sight::Over(None),
        },
    })
}
