//! What a node reads from tasks, from X11's clients and from its spool.

use std::fs;
use std::path::Path;

use bstr::ByteSlice;
use sluice_model::{JobId, RunId, StepId, StepLayout, StepNumber, StepShare};
use sluice_mpi::{Action, Frames, Hub, PmiOutput, PmiService, Protocol, ToHelper, World, frame_start};
use sluice_node::x11::{Authority, Opening};

const STEP: StepId = StepId { run: RunId { job: JobId(1), serial: 1 }, number: StepNumber::Numbered(0) };

/// The ranks 0 and 1 on one node, and 2 on another.
fn layout() -> StepLayout {
    let share = |(node, ranks): (&str, &str)| StepShare {
        node: node.into(),
        tasks: ranks.parse().unwrap(),
        ..StepShare::default()
    };
    let nodes = [("n1", "0-1"), ("n2", "2")].map(share).into();
    StepLayout { nodes, cpus_per_task: 1, distribution: Default::default() }
}

/// Pieces between `|`. One that starts with a digit below 3 is from that rank, and any other from all ranks.
/// After a `#` it gets PMI-2's length, and as a lone `!` the rank hangs up.
pub fn pmi(input: &[u8]) {
    let (mut hub, world) = (Hub::new(Protocol::Pmi2, STEP, [&layout()]), World::new(Protocol::Pmi2, STEP, [&layout()]));
    let mut parts = [0, 1].map(|part| (PmiService::new(&world, part), Frames::default()));
    for piece in input.split_str("|") {
        let (ranks, bytes) = match piece {
            [rank @ b'0'..=b'2', rest @ ..] => (vec![usize::from(rank - b'0')], rest),
            _ => (vec![0, 1, 2], piece),
        };
        for rank in ranks {
            let (service, local_id) = (&mut parts[rank / 2].0, rank % 2);
            match bytes {
                b"!" => service.on_hang_up(local_id),
                [b'#', rest @ ..] => {
                    service.on_task(local_id, &[format!("{:<6}", rest.len()).as_bytes(), rest].concat())
                }
                _ => service.on_task(local_id, bytes),
            }
            exchange(&mut hub, &mut parts);
        }
    }
}

fn exchange(hub: &mut Hub, parts: &mut [(PmiService, Frames)]) {
    for (part, (service, _)) in (0..).zip(parts.iter_mut()) {
        for output in service.outputs() {
            if let PmiOutput::Hub(message, body) = output {
                hub.receive(part, &[frame_start(&message, body.len()), body].concat());
            }
        }
    }
    for action in hub.actions() {
        let Action::Send(part, bytes) = action else { continue };
        let (service, frames) = &mut parts[part as usize];
        frames.push(&bytes);
        while let Some((message, body)) = frames.pop::<ToHelper>().unwrap() {
            service.on_hub(message, &body);
        }
    }
}

/// As X11's first message, an Xauthority file, a journal, and the head of a frame from an MPI helper or all of one.
pub fn formats(input: &[u8]) {
    if let Ok((opening, cookie)) = Opening::read(&mut &input[..]) {
        assert_eq!(Opening::read(&mut &opening.with_cookie(cookie.as_deref())[..]).unwrap(), (opening, cookie));
    }
    Authority::all_in(input).for_each(|entry| assert!(Authority::all_in(&entry.to_bytes()).eq([entry])));
    let length = (input.len() as u32).to_be_bytes();
    fs::write("/tmp/journal", [&length, input, input].concat()).unwrap();
    _ = sluice_node::read_journal(Path::new("/tmp/journal"));
    let mut hub = Hub::new(Protocol::Pmi2, STEP, [&layout()]);
    for (part, bytes) in [(0, &[&length, &[0; 4], input].concat()[..]), (1, input)] {
        hub.receive(part, bytes);
    }
    [0, 1].into_iter().for_each(|part| hub.part_ended(part));
}
