//! Finds the controllers in DNS SRV records, by way of the servers and domains of `resolv.conf`.
//!
//! An answer only says whom to ask. Whoever is there still has to prove who they are.

use std::cmp::Reverse;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, UdpSocket};
use std::time::Duration;

use simple_dns::rdata::RData;
use simple_dns::{CLASS, Name, Packet, PacketFlag, Question, RCODE, TYPE, header_buffer};

use super::servers::Server;

const SERVICE: &str = "_slurmctld._tcp";
const PORT: u16 = 53;
/// As in the C library.
const MAX_NAME_SERVERS: usize = 3;
const PATIENCE: Duration = Duration::from_secs(2);

/// In order of priority, from the first domain that has any.
pub(super) fn controllers() -> io::Result<Vec<Server>> {
    let host = nix::unistd::gethostname().unwrap_or_default();
    let file = std::fs::read("/etc/resolv.conf").unwrap_or_default();
    let Resolver { mut name_servers, domains } = Resolver::new(&host.to_string_lossy(), &file);
    let mut failure = None;
    for name in domains.iter().map(|domain| format!("{SERVICE}.{domain}")).chain([SERVICE.to_owned()]) {
        let Ok(name) = Name::new(&name) else { continue };
        let mut found = None;
        // One that is silent is not waited for again.
        name_servers.retain(|&address| {
            if found.is_some() {
                return true;
            }
            match look_up(SocketAddr::new(address, PORT), &name) {
                Ok(answer) => found = answer,
                Err(error) => {
                    failure = Some(error);
                    return false;
                }
            }
            true
        });
        if let Some(servers) = found.filter(|servers| !servers.is_empty()) {
            return Ok(servers);
        }
    }
    failure.filter(|_| name_servers.is_empty()).map_or(Ok(Vec::new()), Err)
}

pub(crate) struct Resolver {
    name_servers: Vec<IpAddr>,
    domains: Vec<String>,
}

impl Resolver {
    pub fn new(host: &str, file: &[u8]) -> Self {
        let mut domains: Vec<String> = host.split_once('.').map(|(_, domain)| domain.into()).into_iter().collect();
        let mut name_servers: Vec<IpAddr> = Vec::new();
        for line in String::from_utf8_lossy(file).lines() {
            let mut words = line.split(['#', ';']).next().unwrap_or_default().split_whitespace();
            match words.next() {
                Some("nameserver") => name_servers.extend(words.next().and_then(|it| it.parse::<IpAddr>().ok())),
                Some("search" | "domain") => domains = words.map(|it| it.trim_end_matches('.').into()).collect(),
                _ => {}
            }
        }
        name_servers.truncate(MAX_NAME_SERVERS);
        if name_servers.is_empty() {
            name_servers.push(Ipv4Addr::LOCALHOST.into());
        }
        Self { name_servers, domains }
    }
}

/// `None` if this name server cannot tell, and another may.
fn look_up(name_server: SocketAddr, name: &Name) -> io::Result<Option<Vec<Server>>> {
    let id = fastrand::u16(..);
    let mut query = Packet::new_query(id);
    query.set_flags(PacketFlag::RECURSION_DESIRED);
    query.questions.push(Question::new(name.clone(), TYPE::SRV.into(), CLASS::IN.into(), false));
    let query = query.build_bytes_vec().map_err(io::Error::other)?;
    // Once more, as a datagram can be lost.
    let mut bytes = over_udp(name_server, &query).or_else(|_| over_udp(name_server, &query))?;
    if header_buffer::has_flags(&bytes, PacketFlag::TRUNCATION).map_err(io::Error::other)? {
        bytes = over_tcp(name_server, &query)?;
    }
    servers_in(&bytes, id)
}

pub(crate) fn servers_in(answer: &[u8], id: u16) -> io::Result<Option<Vec<Server>>> {
    let answer = Packet::parse(answer).map_err(io::Error::other)?;
    if answer.id() != id || !matches!(answer.rcode(), RCODE::NoError | RCODE::NameError) {
        return Ok(None);
    }
    let mut records: Vec<_> = (answer.answers.iter())
        .filter_map(|record| if let RData::SRV(service) = &record.rdata { Some(service) } else { None })
        .collect();
    records.sort_by_key(|record| (record.priority, Reverse(record.weight)));
    let servers = records.into_iter().map(|record| Server { host: record.target.to_string(), port: record.port });
    Ok(Some(servers.filter(|server| !matches!(server.host.as_str(), "" | ".")).collect()))
}

fn over_udp(name_server: SocketAddr, query: &[u8]) -> io::Result<Vec<u8>> {
    const HEADER_BYTES: usize = 12;
    let any: IpAddr = if name_server.is_ipv6() { Ipv6Addr::UNSPECIFIED.into() } else { Ipv4Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0))?;
    socket.connect(name_server)?;
    socket.set_read_timeout(Some(PATIENCE))?;
    socket.send(query)?;
    let mut answer = vec![0; u16::MAX.into()];
    let length = socket.recv(&mut answer)?;
    answer.truncate(length);
    if length < HEADER_BYTES { Err(ErrorKind::InvalidData.into()) } else { Ok(answer) }
}

fn over_tcp(name_server: SocketAddr, query: &[u8]) -> io::Result<Vec<u8>> {
    let mut stream = TcpStream::connect_timeout(&name_server, PATIENCE)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    let mut length = u16::try_from(query.len()).map_err(io::Error::other)?.to_be_bytes();
    stream.write_all(&[&length[..], query].concat())?;
    stream.read_exact(&mut length)?;
    let mut answer = vec![0; u16::from_be_bytes(length).into()];
    stream.read_exact(&mut answer)?;
    Ok(answer)
}
