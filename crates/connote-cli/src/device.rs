//! The option that chooses where a model runs.

use connote::Device;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// `cpu`, or in a build for GPUs `cuda`, `cuda:N` or `metal`
    #[arg(long, default_value = "cpu", value_name = "NAME")]
    pub device: Device,
}
