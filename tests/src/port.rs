//! Loopback ports that stay ours while a server restarts.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};

/// A free TCP port, reserved until this is dropped.
///
/// It lies below the range that the kernel gives to outgoing connections. Holding the UDP port of
/// the same number keeps other runs of the harness away from it.
#[derive(Debug)]
pub struct Port {
    pub number: u16,
    _reservation: UdpSocket,
}

impl Port {
    pub fn free() -> Port {
        let reserve = |number| {
            let reservation = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
            TcpListener::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
            Some(Port {
                number,
                _reservation: reservation,
            })
        };
        (0..1000)
            .find_map(|_| reserve(fastrand::u16(20000..32000)))
            .expect("a free port")
    }

    /// `127.0.0.1:PORT`
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.number)
    }
}
