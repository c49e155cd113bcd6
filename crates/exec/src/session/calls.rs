//! The time of each call of steps.
//!
//! A device times kernels, and calls with equal streams share theirs. So the session counts the launches under each
//! chain of open calls, and a call gets that share of each kernel's time.

use std::collections::BTreeMap;

use cgis_ir::{Arena, Id, KernelId, Name, Span};
use rustc_hash::FxHashMap;

use crate::{CallTime, KernelTime};

pub(super) type ChainId = Id<Chain>;

/// The calls in the text that are open together, each once however deep it recurses.
#[derive(Clone, Debug)]
pub(super) struct Chain(Vec<usize>);

/// What has run within which calls.
#[derive(Clone, Default)]
pub(super) struct Calls {
    /// Chains hold indices into these. Their times are only worked out when they are asked for.
    sites: Vec<CallTime>,
    chains: Arena<Chain>,
    /// By chain and call, the chain within that call, and its site.
    inner: FxHashMap<(Option<ChainId>, Span), (ChainId, usize)>,
    launches: BTreeMap<(ChainId, KernelId), u64>,
}

impl Calls {
    /// Counts a call within `outer`, and returns the chain within it.
    pub(super) fn enter(&mut self, outer: Option<ChainId>, name: &Name, span: Span) -> ChainId {
        let (chain, site) = *self.inner.entry((outer, span)).or_insert_with(|| {
            let site = self.sites.iter().position(|site| site.span == span).unwrap_or_else(|| {
                self.sites.push(CallTime { name: name.clone(), span, calls: 0, ms: 0.0 });
                self.sites.len() - 1
            });
            match outer {
                Some(outer) if self.chains[outer].0.contains(&site) => (outer, site),
                Some(outer) => (self.chains.push(Chain([&self.chains[outer].0[..], &[site]].concat())), site),
                None => (self.chains.push(Chain(vec![site])), site),
            }
        });
        self.sites[site].calls += 1;
        chain
    }

    pub(super) fn count_launch(&mut self, chain: ChainId, kernel: KernelId) {
        *self.launches.entry((chain, kernel)).or_default() += 1;
    }

    /// The times of the calls since this was last asked, given those of the kernels.
    pub(super) fn finish(&mut self, kernels: &[KernelTime]) -> Vec<CallTime> {
        let mut times = self.sites.clone();
        for ((chain, kernel), launches) in std::mem::take(&mut self.launches) {
            let kernel = &kernels[kernel.index()];
            for &site in &self.chains[chain].0 {
                times[site].ms += kernel.ms * launches as f64 / kernel.launches.max(launches) as f64;
            }
        }
        self.sites.iter_mut().for_each(|site| site.calls = 0);
        times
    }
}
