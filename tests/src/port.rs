//! Loopback ports that stay ours while a server restarts.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, UdpSocket};

/// A free TCP port, reserved until this is dropped.
///
/// It lies below the range that the kernel gives to outgoing connections. Holding the UDP port of
/// the same number keeps other runs of the harness away from it.
#[derive(Debug)]
pub struct Port {
    pub host: IpAddr,
    pub number: u16,
    _reservation: UdpSocket,
}

impl Port {
    pub fn free() -> Port {
        let reserve = |number| {
            let reservation = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
            TcpListener::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
            Some(Port {
                host: Ipv4Addr::LOCALHOST.into(),
                number,
                _reservation: reservation,
            })
        };
        (0..1000)
            .find_map(|_| reserve(fastrand::u16(20000..32000)))
            .expect("a free port")
    }

    pub fn on_ipv6(self) -> Port {
        Port {
            host: Ipv6Addr::LOCALHOST.into(),
            ..self
        }
    }

    /// `127.0.0.1:PORT`, or `[::1]:PORT`
    pub fn address(&self) -> String {
        SocketAddr::new(self.host, self.number).to_string()
    }
}
