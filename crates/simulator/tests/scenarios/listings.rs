use sluice_model::message::{JobFilter, JobView, Reply};

use crate::scenario::Scenario;

#[test]
fn an_abridged_listing_gives_the_same_views_as_a_full_one() {
    let mut cluster = Scenario::with_nodes_and(2, "PartitionName=side Nodes=ALL");
    let requests =
        ["nodes=2 exclusive time=60", "time=90", "time=90 nice=5", "hold", "array=0-3", "partition=main,side"];
    for round in 0..4 {
        for request in requests {
            cluster.acting_as(1000 + round % 2).submit(&format!("{request} name=round{round}"));
        }
    }

    let (state, all) = (cluster.world.cluster(), JobFilter::default());
    let (mut elders, mut views) = (Vec::<JobView>::new(), Vec::new());
    for reply in state.list_jobs_abridged(&cluster.caller, &all).unwrap() {
        views.push(match reply {
            Reply::Job(view) => elders.push_mut(*view).clone(),
            Reply::Sibling(sibling) => {
                let elder = &mut elders[sibling.family as usize];
                *elder = sibling.view(elder);
                elder.clone()
            }
            reply => panic!("{reply:?}"),
        });
    }
    assert_eq!(views, Vec::from_iter(state.list_jobs(&cluster.caller, &all).unwrap()));
    assert!(elders.len() < views.len());
}
