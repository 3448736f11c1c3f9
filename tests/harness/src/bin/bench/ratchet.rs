//! Holds four counts of a fixed sample to those that are recorded in `tests/meter/counts.tsv`.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use regalloc_harness::amdgpu::{self, SUITES, Suite};
use regalloc_harness::shapes::SHAPES;
use regalloc_harness::{
    Cache, Corpus, Level, PROGRAMS, Platform, Table, Tool, built, llvm, target_directory,
};

#[derive(clap::Args)]
pub struct Options {
    /// Record the counts as they are. Give the reason for any that rises in the commit
    #[arg(long)]
    record: bool,
}

/// Each count, and by how many thousandths it may exceed its record.
const COUNTS: [(&str, u64); 4] =
    [("cost", 3), ("bytes", 3), ("instructions", 20), ("allocations", 20)];
type Counts = [u64; COUNTS.len()];

const PROGRAMS_ON: [(&str, &str); 4] =
    [("lua", "x86_64"), ("bzip2", "x86_64"), ("bzip2", "aarch64"), ("zlib", "riscv64")];
const KERNELS: [&str; 3] = [
    "darktable-gfx900-tight-colorreconstruction",
    "darktable-gfx1101-diffuse",
    "hashcat-gfx942-m00000_a3-optimized",
];
/// Large enough that a pass of quadratic cost would outweigh all others.
const LARGE: [(&str, usize); 2] = [("diamonds", 20_000), ("calls", 20_000)];

struct Sample {
    name: String,
    target: &'static str,
    mir: PathBuf,
    /// Compiles `allocated.mir`. Shapes are not meant to be finished.
    finish: Option<Tool>,
}

pub fn run(options: &Options) -> Result<()> {
    let (meter, directory) = (built::meter()?, target_directory()?.join("bench/ratchet"));
    Cache::empty_directory(&directory)?;
    let samples = samples(&directory)?;
    let measure =
        |it: &Sample| Ok((it.name.clone(), count(&meter, it, &directory.join(&it.name))?));
    let counted: Vec<_> = samples.par_iter().with_max_len(1).map(measure).collect::<Result<_>>()?;
    let file = built::repository().join("tests/meter/counts.tsv");
    if options.record {
        return Ok(fs::write(file, as_text(&counted)?)?);
    }
    let (table, risen) = compare(&counted, &fs::read_to_string(file)?)?;
    print!("{table}");
    ensure!(risen.is_empty(), "these have risen too far: {}", risen.join(", "));
    Ok(())
}

fn samples(directory: &Path) -> Result<Vec<Sample>> {
    let (allocated, mut samples) = (Path::new("allocated.mir"), Vec::new());
    let corpus = Corpus::open(&target_directory()?)?;
    for (name, target) in PROGRAMS_ON {
        let program = PROGRAMS.iter().find(|it| it.name == name).context(name)?;
        let platform = Platform::named(target, Level::V1);
        let (mir, finish) =
            (corpus.build(program, platform)?.mir()?, platform.resume_allocated(allocated));
        samples.push(Sample {
            name: format!("{name}-{target}"),
            target,
            mir,
            finish: Some(finish),
        });
    }
    let kernels = amdgpu::Corpus::open(&target_directory()?)?;
    for name in KERNELS {
        let unit =
            SUITES.iter().flat_map(Suite::units).find(|it| it.to_string() == name).context(name)?;
        let finish = Some(unit.suite.gpu.resume_allocated(allocated));
        samples.push(Sample {
            name: name.into(),
            target: "amdgpu",
            mir: kernels.mir(unit)?,
            finish,
        });
    }
    for (name, size) in LARGE {
        let shape = SHAPES.iter().find(|it| it.name == name).context(name)?;
        let mir = directory.join(name).with_extension("mir");
        fs::write(&mir, shape.mir(size))?;
        samples.push(Sample { name: name.into(), target: shape.target, mir, finish: None });
    }
    Ok(samples)
}

fn count(meter: &Path, sample: &Sample, directory: &Path) -> Result<Counts> {
    fs::create_dir(directory)?;
    let callgrind =
        ["--tool=callgrind", "--toggle-collect=meter::allocate_all", "--callgrind-out-file=calls"];
    let meter = Tool::new(meter).arg(sample.target).arg(&sample.mir).arg("allocated.mir");
    let printed = meter.under(Tool::new("valgrind").args(callgrind)).run(directory)?.stdout;
    let bytes = sample.finish.clone().map(|llc| {
        llc.args(["-filetype=obj", "-o", "code.o"]).run(directory)?;
        llvm::code_bytes("code.o", directory)
    });
    let instructions = number_after("totals:", &fs::read_to_string(directory.join("calls"))?)?;
    ensure!(instructions > 0, "callgrind has not seen the engine run");
    let (cost, allocations) =
        (number_after("cost", &printed)?, number_after("allocations", &printed)?);
    Ok([cost, bytes.transpose()?.unwrap_or(0), instructions, allocations])
}

fn number_after(label: &str, text: &str) -> Result<u64> {
    let rest = text.lines().find_map(|line| line.strip_prefix(label));
    Ok(rest.with_context(|| format!("nothing says `{label}`"))?.trim().parse()?)
}

fn as_text(counted: &[(String, Counts)]) -> Result<String> {
    let mut text = format!("sample\t{}\n", COUNTS.map(|it| it.0).join("\t"));
    for (name, counts) in counted {
        writeln!(text, "{name}\t{}", counts.map(|it| it.to_string()).join("\t"))?;
    }
    Ok(text)
}

/// Each count over its record, and the names of those that exceed it by too much.
fn compare(counted: &[(String, Counts)], records: &str) -> Result<(Table, Vec<String>)> {
    let (mut table, mut risen) =
        (Table::new(["sample"].into_iter().chain(COUNTS.map(|it| it.0))), Vec::new());
    for (name, counts) in counted {
        let line = records.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('\t'));
        let mut recorded = line.with_context(|| format!("{name} has no record"))?.split('\t');
        let mut row = vec![name.clone()];
        for ((kind, slack), &count) in COUNTS.into_iter().zip(counts) {
            let record: u64 =
                recorded.next().with_context(|| format!("{name} lacks {kind}"))?.parse()?;
            risen.extend(
                (count * 1000 > record * (1000 + slack)).then(|| format!("{kind} of {name}")),
            );
            row.push(if record == 0 {
                String::new()
            } else {
                format!("{:.4}", count as f64 / record as f64)
            });
        }
        table.push(row);
    }
    Ok((table, risen))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_count_has_its_own_slack() {
        let records = as_text(&[("f".into(), [1000; 4])]).unwrap();
        let risen = |counts| compare(&[("f".into(), counts)], &records).unwrap().1;
        assert_eq!(risen([1003, 900, 1020, 1020]), [""; 0]);
        assert_eq!(risen([1004, 1003, 1021, 0]), ["cost of f", "instructions of f"]);
        assert_eq!(risen([0, 1004, 0, 1021]), ["bytes of f", "allocations of f"]);
        assert!(compare(&[("g".into(), [0; 4])], &records).is_err());
    }
}
