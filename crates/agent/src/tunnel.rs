//! A connection that the node opens for refit.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use refit_agent::protocol::{Address, FileError, FromAgent, ToAgent, WINDOW};
use rustix::net::{Shutdown, shutdown};

use crate::accounts::getent;
use crate::connection::Channel;
use crate::sync::Watched;

pub fn serve(channel: &Channel, address: &Address) {
    let (name, socket) = match address {
        Address::Tcp { host, port, timeout } => {
            (format!("{host}:{port}"), connect(host, *port, *timeout))
        }
        Address::Unix { path } => (path.clone(), UnixStream::connect(path).map(OwnedFd::from)),
    };
    if let Err(error) = socket.and_then(|socket| carry(channel, Arc::new(socket.into()), &name)) {
        let _ = channel.send(&FromAgent::Closed(Some(FileError::new(name, &error))));
    }
}

fn carry(channel: &Channel, socket: Arc<File>, name: &str) -> io::Result<()> {
    let confirmed = Arc::new(Watched::new(0));
    let (outgoing, to_write) = mpsc::channel();
    channel.listen({
        let (confirmed, socket) = (Arc::clone(&confirmed), Arc::clone(&socket));
        move |message| match message {
            ToAgent::Data(data) => drop(outgoing.send(Some(data))),
            ToAgent::Confirm(offset) => confirmed.update(|confirmed| *confirmed = offset),
            _ => {
                confirmed.update(|confirmed| *confirmed = u64::MAX);
                let _ = outgoing.send(None);
                let _ = shutdown(&socket, Shutdown::Read);
            }
        }
    });
    channel.send(&FromAgent::Connected)?;
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || {
            let error = receive(channel, &socket, &confirmed).err();
            let _ =
                channel.send(&FromAgent::Closed(error.map(|error| FileError::new(name, &error))));
        })?;
        let mut written = 0;
        while let Ok(Some(data)) = to_write.recv() {
            // The reading side reports a broken connection, after any answer that came before the break.
            let _ = (&*socket).write_all(&data);
            written += data.len() as u64;
            let _ = channel.send(&FromAgent::Confirm(written));
        }
        let _ = shutdown(&socket, Shutdown::Both);
        Ok(())
    })
}

fn receive(channel: &Channel, mut socket: &File, confirmed: &Watched<u64>) -> io::Result<()> {
    let (mut buffer, mut sent) = (vec![0; 128 << 10], 0_u64);
    loop {
        drop(confirmed.wait_until(|confirmed| sent.saturating_sub(*confirmed) < WINDOW));
        let count = socket.read(&mut buffer)?;
        if count == 0 {
            return Ok(());
        }
        channel.send(&FromAgent::Data(buffer[..count].to_vec()))?;
        sent += count as u64;
    }
}

fn connect(host: &str, port: u16, timeout: Duration) -> io::Result<OwnedFd> {
    let began = Instant::now();
    let mut failure = io::Error::other("Name or service not known");
    let addresses = resolve(host);
    for (address, left) in
        addresses.iter().zip((1..=u32::try_from(addresses.len()).unwrap_or(1)).rev())
    {
        // An address that never answers must leave time for the others.
        let share = (timeout.saturating_sub(began.elapsed()) / left).max(Duration::from_millis(1));
        match TcpStream::connect_timeout(&SocketAddr::new(*address, port), share) {
            Ok(stream) => return stream.set_nodelay(true).map(|()| stream.into()),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

fn resolve(host: &str) -> Vec<IpAddr> {
    if let Ok(address) = host.trim_matches(['[', ']']).parse() {
        return vec![address];
    }
    let lines = getent("ahosts", host).unwrap_or_else(|| {
        let hosts = fs::read_to_string("/etc/hosts").unwrap_or_default();
        let entries = hosts.lines().filter_map(|line| line.split('#').next());
        entries
            .filter(|line| line.split_whitespace().any(|name| name == host))
            .collect::<Vec<_>>()
            .join("\n")
    });
    let mut addresses: Vec<_> =
        lines.lines().filter_map(|line| line.split_whitespace().next()?.parse().ok()).collect();
    addresses.dedup();
    addresses
}
