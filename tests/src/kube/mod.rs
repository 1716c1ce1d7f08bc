//! etcd, kube-apiserver and kube-controller-manager, and a client for them.

mod account;
mod api;
mod audit;
mod etcd;
mod laggard;
mod object;
mod proxy;
mod server;

pub use account::Account;
pub(crate) use account::strimzi_role;
pub use api::{Api, Response, documents};
pub use audit::ApiRequest;
pub use laggard::Laggard;
pub use object::{Object, condition};
pub use proxy::{ApiProxy, ApiTrouble, ProxyCounts};
pub use server::{Crds, Kube, KubeBuilder, self_signed};
