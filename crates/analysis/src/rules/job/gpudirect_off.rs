use rocectl_model::host::Host;
use rocectl_model::job::{FailureKind, Observation, Transport};
use rocectl_model::{Origin, Severity, Subject};

use crate::engine::{Check, Context, Coverage, Fault, Recorder, Rule, Stage, Verdict, cause};
use crate::job::failure::{Logged, explaining, tcp_fallback};
use crate::job::peer_memory::{advise_on_amd, runs_on_amd};
use crate::job::{anywhere, is_of_a_trial};

pub(super) const RULE: Rule = Rule {
    id: "gpudirect-off",
    summary: "GPUDirect RDMA is off",
    manual: "\
Without GPUDirect RDMA every message is copied through host memory, which can halve a collective's speed. It
needs the `nvidia_peermem` module or DMA-BUF support, and NCCL uses it only when the GPU and the NIC are
within `NCCL_NET_GDR_LEVEL` of each other. Channels that use it are logged with `GDRDMA`.

It is an error when a library failed for want of the module. It is a warning when NCCL says that it is
disabled or the cause is in sight, and a note when channels merely lack it. A missing module alone is not
reported, since DMA-BUF may serve. With RCCL, peer memory comes with AMD's GPU driver and not from a module.
GeForce cards and GB10 have no GPUDirect RDMA, so its lack is only a note where a result lists one, or a
ticket names one and no other GPU.",
    stage: Stage::Speed,
    coverage: Coverage::Optional,
    explained_by: &[
        "verbs-library-missing",
        "verbs-provider-unusable",
        "verbs-device-hidden",
        "rdma-not-used",
    ],
    check: Check::Fabric(check),
};

/// By their clues.
const GPUS_WITHOUT_IT: [&str; 2] = ["consumer-gpu", "gb10"];

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let gpu_without_it = anywhere(
        context,
        |it| matches!(it, Observation::Clue(name) if GPUS_WITHOUT_IT.contains(&name.as_str())),
    );
    for host in &context.fabric.hosts {
        let subject = Subject::device(&host.name);
        if host.job.shows(&Observation::Channel(Transport::GpuDirect)).is_some() {
            recorder.record(subject, Ok(Verdict::Pass));
        } else if let Some(fault) =
            judge(context, host, gpu_without_it).filter(|_| tcp_fallback(host).is_none())
        {
            recorder.record(subject, fault.into());
        }
    }
}

/// Where such a GPU is named, and no other kind: in the file of a log's line, or in a complaint.
fn mention_of_gpu<'a>(context: &Context<'a>, logged: &Origin) -> Option<&'a Origin> {
    let tickets =
        context.fabric.tickets.iter().filter(|it| it.is_complaint || &*it.source == logged.source());
    let all = tickets.flat_map(|ticket| &ticket.mentions);
    if all.clone().any(|it| it.value == "data-centre-gpu") {
        return None;
    }
    let mentions = all.filter(|it| GPUS_WITHOUT_IT.contains(&it.value));
    // A bare model number may be any figure of a table.
    mentions.map(|it| &it.origin).find(|origin| origin.text().contains(char::is_alphabetic))
}

fn judge<'a>(context: &Context<'a>, host: &Host, gpu_without_it: Option<&'a Origin>) -> Option<Fault> {
    let job = &host.job;
    let is_amd = runs_on_amd(host);
    let no_module = job.shows(&Observation::PeerMemory(false)).filter(|_| !is_amd);
    let disabled = job.shows(&Observation::GpuDirectOff);
    let staged = job.shows(&Observation::Channel(Transport::Rdma));
    let may_be_of_a_gpu = |logged: &Logged<'_>| {
        logged.kind() == FailureKind::Unpinnable
            || logged.kind() == FailureKind::Pinning && logged.failure.errno.is_none()
    };
    let refused = Logged::on(host).find(may_be_of_a_gpu).filter(|_| no_module.is_some());
    let needed = job.shows(&Observation::PeerMemoryNeeded);
    let load = |fault: Fault| {
        fault
            .quote(no_module)
            .advise("Load the module with `modprobe nvidia_peermem`, now and at every boot. It needs the RDMA core of MLNX_OFED or DOCA; with a distribution's own, use DMA-BUF and the open GPU driver. A GeForce card has no GPUDirect RDMA, whatever is loaded.")
    };
    if needed.is_some() || refused.is_some() {
        // A library's own probe for the module can be wrong, so only a listing shows that it is missing.
        let fault = match no_module {
            Some(_) => Fault::error("No peer-memory module (nvidia_peermem) is loaded, so GPU memory cannot be registered for GPUDirect RDMA."),
            None => Fault::error("The library found no peer-memory module (nvidia_peermem), so it cannot use GPUDirect RDMA. Either the module is not loaded, or the library failed to detect it.")
                .advise("This tells which:")
                .inspect("lsmod | grep peermem"),
        };
        return Some(load(explaining(fault.quote(needed), refused)));
    }
    if job.is_on_one_host() {
        return None;
    }
    if let Some(shown) = disabled.or(staged)
        && let Some(gpu) = gpu_without_it.or_else(|| mention_of_gpu(context, shown))
    {
        let fault =
            Fault::info("This GPU has no GPUDirect RDMA, so every message is copied through host memory.");
        return Some(
            fault
                .quote([gpu, shown])
                .advise("No module or setting changes that. Keep each GPU and its NIC on one NUMA node."),
        );
    }
    let effect = "GPUDirect RDMA is off, so every message is copied through host memory";
    let level = job.variable("NCCL_NET_GDR_LEVEL").filter(|level| level.is_any_of(&["0", "LOC"]));
    if let Some(level) = level.filter(|level| !is_of_a_trial(context, &level.origin)) {
        let fault = Fault::warning(cause!("{effect}: NCCL_NET_GDR_LEVEL turns it off.", effect))
            .quote([&level.origin])
            .quote(staged);
        return Some(
            fault
                .advise("Unless it works around ACS or the IOMMU, remove it:")
                .command("unset NCCL_NET_GDR_LEVEL"),
        );
    }
    let shown = [disabled, staged].into_iter().flatten();
    if disabled.is_some() && is_amd {
        let why = "RCCL found neither peer memory nor DMA-BUF support";
        return Some(advise_on_amd(Fault::warning(cause!("{effect}: {why}.", effect, why)).quote(shown)));
    }
    if disabled.is_some() || staged.is_some() && no_module.is_some() {
        let why = if no_module.is_some() {
            "nvidia_peermem is not loaded"
        } else {
            "NCCL found neither nvidia_peermem nor DMA-BUF support"
        };
        return Some(load(Fault::warning(cause!("{effect}: {why}.", effect, why)).quote(shown)));
    }
    // A job that failed has more pressing findings, and its log may stop before the other channels.
    staged.filter(|_| job.failures().next().is_none())?;
    let fault = Fault::new(
        Severity::Info,
        "NCCL's channels do not use GPUDirect RDMA: no peer-memory support, or the NIC is too far from the GPU.",
    )
    .quote(shown);
    Some(if is_amd {
        advise_on_amd(fault)
    } else {
        fault.advise("This tells which:").inspect("lsmod | grep peermem; nvidia-smi topo -m")
    })
}
