//! What a run will take of memory and disk, weighed before any of it is taken.

use gibbous_samplers::gaussian::matrix_bytes;
use gibbous_samplers::model::Model;
use indicatif::DecimalBytes;
use sysinfo::{MemoryRefreshKind, System};

use crate::store::{Folder, Schema, Variable};
use crate::{Error, Fit, Result};

/// A chain's state, workspace and checkpoint hold at least this many numbers for each unknown and each datum.
const CHAIN_VALUES: u64 = 12;
/// Sorting one variable's draws and transforming them takes about this many numbers for each draw, on each thread.
const SUMMARY_VALUES: u64 = 10;
/// A checkpoint, the copy of the data and the summary, in numbers for each unknown and each datum.
const FILE_VALUES: u64 = 24;
/// Asking the system about less than this is not worth the time.
const SURELY_FITS: u64 = 32 << 20;
const VALUE: u64 = size_of::<f64>() as u64;

/// Fails unless there is room to take the fit to this many draws a chain. Says what they will take.
pub(super) fn check(fit: &Fit, schema: &Schema, draws: usize, replacing: bool) -> Result<String> {
    let chains = fit.record.chains;
    let model = &fit.problem.model;
    let size = (model.unknowns() + model.data.len()) as u64;
    // Each row also holds its chain's number and its own.
    let bytes_of =
        |draws: usize| (chains as u64 * draws as u64).saturating_mul(schema.bytes_per_draw() as u64 + VALUE);
    let refusal = |needed: u64, of: &str, free: u64, or: &str| {
        let theta = if schema.width(Variable::Theta) > 1 { "leave θ out with --no-theta, " } else { "" };
        Error::Input(format!(
            "{chains} chains of {draws} draws need {} of {of}, and {}. Ask for fewer --draws or --chains (--thin \
             makes each draw count for more), {theta}or {or}",
            DecimalBytes(needed),
            if free < needed {
                format!("only {} is free", DecimalBytes(free))
            } else {
                "this process may not take so much".into()
            }
        ))
    };

    let threads = rayon::current_num_threads().min(schema.width(Variable::X)) as u64;
    let mut memory = VALUE * chains as u64 * (CHAIN_VALUES * size + SUMMARY_VALUES * threads * draws as u64);
    // A chain factorises a proposal beside its present state.
    memory += if fit.is_prior() { 0 } else { matrix_bytes(model, 2 * chains) };
    if let Some(folder) = &fit.folder {
        let needed = bytes_of(draws - fit.draws.draws()).saturating_add(VALUE * FILE_VALUES * size);
        if let Some(free) = Folder::room(folder, replacing).filter(|&free| free < needed) {
            return Err(refusal(needed, "disk", free, "make room there"));
        }
    } else {
        memory = memory.saturating_add(bytes_of(draws));
    }
    let (place, or) = match &fit.folder {
        Some(folder) => (folder.display().to_string(), "use fewer --threads"),
        None => ("memory".into(), "give an output folder"),
    };
    match free_memory_short_of(memory) {
        Some(free) => Err(refusal(memory, "memory", free, or)),
        None => Ok(format!("{} in {place}", DecimalBytes(bytes_of(draws)))),
    }
}

/// Fails unless there is room for one workspace on this model, as a point estimate takes.
pub(crate) fn require_room_to_solve(model: &Model) -> Result<()> {
    let needed = matrix_bytes(model, 1) + VALUE * CHAIN_VALUES * (model.unknowns() + model.data.len()) as u64;
    free_memory_short_of(needed).map_or(Ok(()), |_| {
        Err(Error::Input(format!(
            "solving for {} unknowns needs {} of memory, more than this process can have. Crop the data with \
             data.range, or give a coarser grid with grid.points",
            model.unknowns(),
            DecimalBytes(needed)
        )))
    })
}

/// The free memory, if this process cannot have `bytes` more.
fn free_memory_short_of(bytes: u64) -> Option<u64> {
    if bytes < SURELY_FITS {
        return None;
    }
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    // A control group's use counts the page cache, which gives way, so only what its processes hold is taken off.
    let group = system.cgroup_limits().map_or(u64::MAX, |group| group.total_memory.saturating_sub(group.rss));
    let free = if sysinfo::IS_SUPPORTED_SYSTEM { system.available_memory().min(group) } else { u64::MAX };
    // Reserving touches no page, and finds a cap on the address space such as `ulimit -v`.
    let reservable = || {
        let mut probe = Vec::<u8>::new();
        let reserved = usize::try_from(bytes).is_ok_and(|bytes| probe.try_reserve_exact(bytes).is_ok());
        std::hint::black_box(probe);
        reserved
    };
    (free < bytes || !reservable()).then_some(free)
}
