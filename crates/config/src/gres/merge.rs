//! What a node has: the resources of its line in slurm.conf, as far as gres.conf and detection bear them out.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use sluice_model::grammar::host_order;
use sluice_model::{Device, GPU, GresUnit, Name, NodeSpec, Vendor, is_gpu_share};

use super::GresConf;
use super::line::Line;

#[derive(Debug, Default)]
pub struct Merged {
    /// Plain counts too. The devices of one name are in the order of their indices.
    pub devices: Vec<Device>,
    /// The files of detected GPUs that no job gets.
    pub withheld: Vec<Name>,
    pub warnings: Vec<String>,
}

/// A device that slurm.conf may yet claim.
struct Candidate {
    device: Device,
    /// Its kind is a model's full name, so any part of that stands for it.
    is_model: bool,
    /// Its place in `Links`.
    place: Option<usize>,
}

impl Candidate {
    fn serves(&self, name: &Name, wanted: Option<&Name>) -> bool {
        let fits = |(wanted, own): (&Name, &Name)| match self.is_model {
            true => own.contains(&wanted.to_ascii_lowercase()),
            false => own.eq_ignore_ascii_case(wanted),
        };
        self.device.unit.name == *name && wanted.zip(self.device.unit.kind.as_ref()).is_none_or(fits)
    }

    fn first_file(&self) -> &str {
        self.device.files.first().map_or("", |file| file)
    }
}

impl GresConf {
    pub fn merge(&self, spec: &NodeSpec, detected: Vec<Device>) -> Merged {
        let (lines, mut merged) = (self.lines_of(&spec.name), Merged::default());
        let candidates = merged.gather(&lines, detected);
        let claimed = merged.claim(&spec.gres, candidates);
        let gpus: Vec<_> = claimed.iter().filter(|device| device.unit.name.as_str() == GPU).collect();
        for promised in &spec.gres {
            let name = &promised.name;
            if is_gpu_share(name) {
                let is_own = |line: &&Line| line.name == *name && agree(line.kind.as_ref(), promised.kind.as_ref());
                merged.devices.extend(shares(
                    promised,
                    &lines.iter().copied().filter(is_own).collect::<Vec<_>>(),
                    &gpus,
                ));
            } else if claimed.iter().any(|device| device.unit.name == *name) {
                if !merged.devices.iter().any(|device| device.unit.name == *name) {
                    merged.devices.extend(claimed.iter().filter(|device| device.unit.name == *name).cloned());
                }
            } else if name.as_str() == GPU {
                merged.warnings.push("no GPU has a device file; give File or AutoDetect in gres.conf".into());
            } else {
                merged.devices.push(Device { unit: promised.clone(), ..Device::default() });
            }
        }
        merged.warnings.dedup();
        merged.devices.iter_mut().for_each(|device| self.apply_flags(&mut device.unit));
        merged
    }

    /// These hold for a name on every node, wherever the file gives them.
    fn apply_flags(&self, unit: &mut GresUnit) {
        let flags = self.flags.get(&unit.name).copied().unwrap_or_default();
        unit.is_explicit = flags.is_explicit;
        unit.is_one_sharing = is_gpu_share(&unit.name) && flags.is_one_sharing.unwrap_or(unit.name.as_str() == "mps");
    }
}

fn agree(first: Option<&Name>, second: Option<&Name>) -> bool {
    first.zip(second).is_none_or(|(first, second)| first.eq_ignore_ascii_case(second))
}

impl Merged {
    /// A line about a detected GPU is a check of it. Any other line is believed.
    fn gather(&mut self, lines: &[&Line], detected: Vec<Device>) -> Vec<Candidate> {
        let mut found: Vec<_> =
            detected.into_iter().map(|device| Candidate { device, is_model: true, place: None }).collect();
        let (mut listed, mut listed_files) = (Vec::<Candidate>::new(), HashSet::new());
        // The first line of a name and a kind that gives any speaks for the others.
        let usual_vendors: HashMap<_, _> =
            lines.iter().rev().filter_map(|line| Some(((&line.name, &line.kind), line.vendors.as_ref()?))).collect();
        for line in lines.iter().filter(|line| !is_gpu_share(&line.name)) {
            let vendors = line.vendors.as_ref().or(usual_vendors.get(&(&line.name, &line.kind)).copied());
            let is_meant = |candidate: &Candidate| candidate.serves(&line.name, line.kind.as_ref());
            if let Some(vendors) = vendors.filter(|_| line.devices.is_empty()) {
                found.iter_mut().filter(|gpu| is_meant(gpu)).for_each(|gpu| gpu.device.vendors.clone_from(vendors));
            }
            for files in &line.devices {
                if listed_files.contains(files) {
                    self.warnings.push(format!("{}: {} is listed twice", line.place, files.join(",")));
                    continue;
                }
                let same = found.iter().position(|gpu| gpu.device.files == *files).map(|at| found.remove(at));
                let mut candidate = match same {
                    None => as_listed(line, files),
                    Some(gpu) if is_meant(&gpu) && confirms(line, &gpu.device.unit) => gpu,
                    Some(gpu) => {
                        let GresUnit { kind, cores, links, .. } = &gpu.device.unit;
                        self.warnings.push(format!(
                            "{}: {} is left out, as it was detected with Type={} Cores={cores} Links={links:?}",
                            line.place,
                            gpu.first_file(),
                            kind.as_deref().unwrap_or_default()
                        ));
                        self.withheld.extend(gpu.device.files);
                        continue;
                    }
                };
                vendors.inspect(|vendors| candidate.device.vendors.clone_from(vendors));
                listed_files.insert(files);
                listed.push(candidate);
            }
        }
        listed.into_iter().chain(found).collect()
    }

    /// The devices that slurm.conf counts, numbered within each name.
    fn claim(&mut self, promises: &[GresUnit], mut candidates: Vec<Candidate>) -> Vec<Device> {
        let length = |kind: &Option<Name>| kind.as_ref().map(|kind| kind.len());
        // `a100` is also a part of `a100_3g.20gb`, so the longer kind chooses first, and takes the closest match.
        let mut promises: Vec<_> = promises.iter().collect();
        promises.sort_by_key(|promised| Reverse(length(&promised.kind)));
        candidates.sort_by_key(|candidate| length(&candidate.device.unit.kind).filter(|_| candidate.is_model));
        let mut claimed: Vec<Candidate> = Vec::new();
        for promised in promises {
            let serving =
                candidates.extract_if(.., |candidate| candidate.serves(&promised.name, promised.kind.as_ref()));
            claimed.extend(serving.take(usize::try_from(promised.count).unwrap_or(usize::MAX)).map(|mut candidate| {
                let unit = &mut candidate.device.unit;
                (unit.kind, unit.is_inexhaustible) = (promised.kind.clone(), promised.is_inexhaustible);
                candidate
            }));
        }
        for spare in candidates {
            self.warnings.push(format!("{} is left out, as the node's Gres does not count it", spare.first_file()));
            self.withheld.extend(spare.device.files.into_iter().filter(|_| spare.is_model));
        }
        number(claimed)
    }
}

fn as_listed(line: &Line, files: &[Name]) -> Candidate {
    let unit = GresUnit {
        name: line.name.clone(),
        kind: line.kind.clone(),
        count: 1,
        cores: line.cores.clone(),
        links: line.links.clone(),
        ..GresUnit::default()
    };
    let vendors = if line.name.as_str() == GPU { Vendor::ALL.into() } else { Vec::new() };
    let device = Device { unit, files: files.into(), vendors, ..Device::default() };
    Candidate { device, is_model: false, place: line.own_link }
}

/// What either side leaves open cannot differ.
fn confirms(line: &Line, detected: &GresUnit) -> bool {
    (line.cores.is_empty() || detected.cores.is_empty() || line.cores == detected.cores)
        && (line.links.is_empty() || detected.links.is_empty() || line.links == detected.links)
}

/// In the driver's order, else that of `Links`, else that of the files. The links are renumbered to match.
fn number(mut claimed: Vec<Candidate>) -> Vec<Device> {
    let place = |candidate: &Candidate| candidate.device.ordinal.map(|ordinal| ordinal as usize).or(candidate.place);
    let rank = |candidate: &Candidate| (candidate.device.unit.name.clone(), place(candidate).unwrap_or(usize::MAX));
    claimed.sort_by(|a, b| rank(a).cmp(&rank(b)).then_with(|| host_order(a.first_file(), b.first_file())));
    for named in claimed.chunk_by_mut(|a, b| a.device.unit.name == b.device.unit.name) {
        let places: Vec<_> = named.iter().map(place).collect();
        for (index, Candidate { device: Device { unit, .. }, .. }) in (0..).zip(named) {
            let link = |place: &Option<usize>| place.and_then(|place| unit.links.get(place)).copied().unwrap_or(0);
            let links: Vec<_> = places.iter().map(link).collect();
            (unit.index, unit.links) = (Some(index), if links.iter().any(|&count| count > 0) { links } else { vec![] });
        }
    }
    claimed.into_iter().map(|candidate| candidate.device).collect()
}

/// A line's count is spread over the GPUs that it names, or over all of them.
fn shares(promised: &GresUnit, lines: &[&Line], gpus: &[&Device]) -> Vec<Device> {
    let gpus: Vec<_> = gpus.iter().filter(|gpu| agree(gpu.unit.kind.as_ref(), promised.kind.as_ref())).collect();
    let mut counts = vec![0_u64; gpus.len()];
    let mut spread = |mut total: u64, files: &[Vec<Name>]| {
        let is_named = |gpu: &Device| files.is_empty() || files.contains(&gpu.files);
        let named: Vec<_> = counts.iter_mut().zip(&gpus).filter(|(_, gpu)| is_named(gpu)).collect();
        for (left, (count, _)) in (1..=named.len() as u64).rev().zip(named) {
            *count = count.saturating_add(total / left);
            total -= total / left;
        }
    };
    for line in lines {
        spread(
            line.count.unwrap_or(if line.devices.is_empty() { promised.count } else { line.devices.len() as u64 }),
            &line.devices,
        );
    }
    if lines.is_empty() {
        spread(promised.count, &[]);
    }
    let cut = |(gpu, count): (&&Device, u64)| {
        let unit = GresUnit { name: promised.name.clone(), count, links: Vec::new(), ..gpu.unit.clone() };
        Device { unit, ..Device::clone(gpu) }
    };
    gpus.into_iter().zip(counts).map(cut).collect()
}
