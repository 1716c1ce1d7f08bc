//! A second API server on the same etcd, which can be kept from hearing of changes to CRDs, and a
//! load balancer that sends it every PUT.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, Uri};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::server::Kube;
use crate::port::Port;
use crate::process::Process;
use crate::runtime::{block_on, send};

/// An API server has one connection to etcd for each resource, and this one's names its keys.
const CRD_KEYS: &[u8] = b"/registry/apiextensions.k8s.io/";

pub struct Laggard {
    balancer: Port,
    is_held: watch::Sender<bool>,
    puts: Arc<AtomicUsize>,
    _server: Process,
    _ports: [Port; 2],
    _tasks: JoinSet<io::Result<()>>,
}

impl Kube {
    pub fn laggard(&self) -> Laggard {
        let [relay, api, balancer] = [(); 3].map(|()| Port::free());
        let (is_held, puts) = (watch::Sender::new(false), Arc::new(AtomicUsize::new(0)));
        let url = format!("https://{}", api.address());
        let tasks = block_on(async {
            let bind = async |port: &Port| {
                TcpListener::bind(port.address())
                    .await
                    .expect("the port is reserved")
            };
            let mut tasks = JoinSet::new();
            let etcd = self.etcd_url().replace("http://", "");
            tasks.spawn(relay_etcd(bind(&relay).await, etcd, is_held.subscribe()));
            tasks.spawn(balance(
                bind(&balancer).await,
                self.clone(),
                url.clone(),
                puts.clone(),
            ));
            tasks
        });
        let mut command = self.api_server_command(&format!("http://{}", relay.address()), &api);
        let server = Process::spawn(&mut command, &self.servers.dir.join("laggard.log"));
        server.wait_started(
            || match send(self.servers.http.get(format!("{url}/readyz")))? {
                (200, _) => Ok(()),
                (_, text) => Err(text),
            },
        );
        Laggard {
            balancer,
            is_held,
            puts,
            _server: server,
            _ports: [relay, api],
            _tasks: tasks,
        }
    }
}

impl Laggard {
    /// The load balancer's.
    pub fn url(&self) -> String {
        format!("http://{}", self.balancer.address())
    }

    /// While it is held, it goes by the CRDs as they were.
    pub fn hold(&self, is_held: bool) {
        self.is_held.send_replace(is_held);
    }

    /// How many PUTs it has carried out.
    pub fn puts(&self) -> usize {
        self.puts.load(Ordering::SeqCst)
    }
}

async fn relay_etcd(
    listener: TcpListener,
    etcd: String,
    is_held: watch::Receiver<bool>,
) -> io::Result<()> {
    let mut connections = JoinSet::new();
    loop {
        let (client, _) = listener.accept().await?;
        connections.spawn(relay(
            client,
            TcpStream::connect(&etcd).await?,
            is_held.clone(),
        ));
    }
}

async fn relay(
    mut client: TcpStream,
    mut etcd: TcpStream,
    mut is_held: watch::Receiver<bool>,
) -> io::Result<()> {
    client.set_nodelay(true)?;
    etcd.set_nodelay(true)?;
    let ((mut requests, mut to_client), (mut answers, mut to_etcd)) =
        (client.split(), etcd.split());
    let is_for_crds = AtomicBool::new(false);
    let up = async {
        let mut buffer = vec![0; 1 << 16];
        while let length @ 1.. = requests.read(&mut buffer).await? {
            let names_crds = !is_for_crds.load(Ordering::SeqCst)
                && buffer[..length.min(512)]
                    .windows(CRD_KEYS.len())
                    .any(|part| part == CRD_KEYS);
            is_for_crds.fetch_or(names_crds, Ordering::SeqCst);
            to_etcd.write_all(&buffer[..length]).await?;
        }
        Ok(())
    };
    let down = async {
        let mut buffer = vec![0; 1 << 16];
        while let length @ 1.. = answers.read(&mut buffer).await? {
            if is_for_crds.load(Ordering::SeqCst) {
                is_held
                    .wait_for(|is_held| !is_held)
                    .await
                    .map_err(io::Error::other)?;
            }
            to_client.write_all(&buffer[..length]).await?;
        }
        Ok(())
    };
    tokio::select! { ended = up => ended, ended = down => ended }
}

async fn balance(
    listener: TcpListener,
    kube: Kube,
    laggard: String,
    puts: Arc<AtomicUsize>,
) -> io::Result<()> {
    let (http, first) = (kube.servers.http.clone(), kube.url().to_owned());
    let pass = async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
        let is_put = method == Method::PUT;
        let url = format!("{}{uri}", if is_put { &laggard } else { &first });
        let answer = http
            .request(method, url)
            .headers(headers)
            .body(body)
            .send()
            .await;
        let answer = answer.expect("the API server answers");
        puts.fetch_add(
            usize::from(is_put && answer.status().is_success()),
            Ordering::SeqCst,
        );
        (answer.status(), answer.bytes().await.expect("a body"))
    };
    axum::serve(listener, axum::Router::new().fallback(pass)).await
}
