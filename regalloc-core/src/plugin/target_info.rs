//! What a target keeps about a function for itself, such as the registers of whole-wave code.
//!
//! LLVM installs no header for these records. The one way to change them is to let it read them as
//! it does from MIR, so we give it back its own YAML with the hand-off's fields replaced.

use std::fmt::Write;

use crate::bridge::Output;
use crate::tables::HandOff;

use regalloc_shim::Facts;

const PREFIX: &str = "machineFunctionInfo.";

/// Whether the description reads or sets any of it.
pub fn is_wanted(hand_off: &HandOff, reserving_fields: &[&str]) -> bool {
    let flags = hand_off.slots.iter().filter_map(|kind| kind.flag);
    let mut paths = flags.chain(hand_off.whole_wave_field).chain(reserving_fields.iter().copied());
    paths.any(|path| path.starts_with(PREFIX))
}

/// The YAML after allocation, or an empty text if nothing changes.
pub fn amended(hand_off: &HandOff, output: &Output, facts: &Facts) -> Result<String, String> {
    let known = |path: &str| facts.values_at(path).map(|reg| format!("'{reg}'")).collect();
    let mut fields: Vec<_> = output.slot_flags().map(|flag| (flag, "true".to_owned())).collect();
    fields.extend(output.whole_wave_field(known));
    if fields.is_empty() {
        return Ok(String::new());
    }
    fields.sort_unstable();
    fields.dedup();

    let set = fields.iter().map(|(path, _)| path);
    let left_out = set.chain(hand_off.cumulative_fields).map(|path| key(path));
    let mut text = without(facts.target_info, &left_out.collect::<Result<Vec<_>, _>>()?);
    for (path, value) in &fields {
        writeln!(text, "{}: {value}", key(path)?).expect("a string takes any text");
    }
    Ok(text)
}

fn key(path: &str) -> Result<&str, String> {
    let key = path.strip_prefix(PREFIX).filter(|key| !key.contains('.'));
    key.ok_or_else(|| format!("the plug-in cannot set the field `{path}`"))
}

/// The entries of a document that LLVM wrote, but for those with these keys.
fn without(yaml: &str, keys: &[&str]) -> String {
    let mut keeps = false;
    let lines = yaml.split_inclusive('\n').filter(|line| {
        if !line.starts_with(' ') {
            keeps = line.split_once(':').is_some_and(|(key, _)| !keys.contains(&key));
        }
        keeps
    });
    lines.collect()
}
