//! The flags that choose a Galaxy server, and say how to reach it.

use refit_config::Config;
use refit_requirements::{Overrides, Servers};
use refit_value::source::Diagnostic;

#[derive(clap::Args)]
pub struct GalaxyFlags {
    /// Ask only this Galaxy server: its address, or its name in server_list
    #[arg(short, long, value_name = "SERVER")]
    server: Option<String>,
    /// The server's token. Other users can see a command line, so prefer ansible.cfg or a variable
    #[arg(long, alias = "api-key")]
    token: Option<String>,
    /// Accept any certificate
    #[arg(short = 'c', long)]
    ignore_certs: bool,
    /// How long a server may stay silent [default: 60]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
}

impl GalaxyFlags {
    pub fn servers(&self, config: &Config) -> Result<Servers, Diagnostic> {
        let (server, token) = (self.server.as_deref(), self.token.as_deref());
        let (ignore_certs, timeout) = (self.ignore_certs, self.timeout);
        Servers::new(config, &Overrides { server, token, ignore_certs, timeout })
    }
}
