//! `webhook`: answers the API server over TLS, and turns that on and off for a CRD.

use anyhow::Context;
use tokio::signal::unix::{SignalKind, signal};
use topickeeper_inspect::OperatorArgs;
use topickeeper_migrate::{load_converters, switch};
use topickeeper_settings::LogSettings;
use topickeeper_webhook::{Server, ServerSettings, conversion, validation};

use crate::exit::Outcome;
use crate::runtime::{block_on, block_on_threads};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    switch: Option<Switch>,

    #[command(flatten)]
    server: ServerSettings,

    /// Your own converter: a .wasm file or oci://REFERENCE, with an optional #sha256=DIGEST
    #[arg(
        long = "module",
        env = "TOPICKEEPER_CONVERTERS",
        value_name = "SOURCE",
        value_delimiter = ','
    )]
    converters: Vec<String>,

    #[command(flatten)]
    log: LogSettings,

    #[command(flatten)]
    operator: OperatorArgs,
}

#[derive(clap::Subcommand)]
enum Switch {
    /// Make CRDs convert through a running webhook
    Enable(switch::Enable),
    /// Take a conversion webhook out of CRDs, with its certificate authority
    Disable(switch::Disable),
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    match &args.switch {
        Some(Switch::Enable(enable)) => block_on(enable.run(&mut std::io::stdout()))?,
        Some(Switch::Disable(disable)) => {
            crate::output::diagnostics(&block_on(disable.run(&mut std::io::stdout()))?)
        }
        None => block_on_threads(serve(args))?,
    }
    Ok(Outcome::Clean)
}

async fn serve(args: &Args) -> anyhow::Result<()> {
    crate::logging::init(&args.log);
    let converters = load_converters(&args.converters, args.operator.modules()).await?;
    let mut terminate = signal(SignalKind::terminate()).context("cannot listen for signals")?;
    let audience = tokio::select! {
        audience = args.server.audience(&args.operator) => audience?,
        _ = terminate.recv() => return Ok(()),
    };
    let stop = async move {
        tokio::select! {
            _ = terminate.recv() => {
                tracing::info!("stopping after --shutdown-delay");
                tokio::time::sleep(args.server.shutdown_delay).await;
            }
            _ = tokio::signal::ctrl_c() => {}
        }
    };
    let validation = validation::routes(&args.operator, audience.clone()).await?;
    let server = Server::bind(&args.server, &audience).await?;
    server
        .serve(conversion::routes(converters).merge(validation), stop)
        .await;
    Ok(())
}
