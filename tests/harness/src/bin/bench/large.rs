//! The time and memory of llc with the plug-in on very large functions, beside those of stock llc.

use std::fs;
use std::path::{self, Path};
use std::time::Instant;

use anyhow::Result;
use regalloc_harness::{Table, Tool, built, llvm, target_directory};

/// How many variables are live throughout a function of branches or of cases.
const VARIABLES: usize = 24;

/// Each has a name, a size, and writes the body of a C function of that size.
type Large = (&'static str, usize, fn(usize) -> String);

const FUNCTIONS: [Large; 4] = [
    ("branches", 4000, branches),
    ("cases", 2000, cases),
    ("pointers", 2000, pointers),
    ("pointers", 5500, pointers),
];

pub fn run() -> Result<()> {
    let (library, directory) =
        (path::absolute(built::plugin()?)?, target_directory()?.join("bench/large"));
    fs::create_dir_all(&directory)?;
    let mut table =
        Table::new(["function", "size", "llc (s)", "ours over it", "llc (MB)", "ours over it"]);
    for (name, size, body) in FUNCTIONS {
        eprintln!("measuring {name} at {size}");
        let source =
            format!("long get(long); void put(long);\nvoid f(void) {{\n{}}}\n", body(size));
        fs::write(directory.join("f.c"), source)?;
        llvm::tool("clang").args(["-O1", "-emit-llvm", "-c", "f.c"]).run(&directory)?;
        let stock = llvm::compile(Path::new("f.bc")).args(["-filetype=obj", "-o", "/dev/null"]);
        let ours = stock
            .clone()
            .arg("-load")
            .arg(&library)
            .under(Tool::new("env").arg("REGALLOC_FALLBACK=0"));
        let ([seconds, bytes], [our_seconds, our_bytes]) =
            (cost(stock, &directory)?, cost(ours, &directory)?);
        let figures = [seconds, our_seconds / seconds, bytes / 1e6, our_bytes / bytes];
        table.push(
            [name.to_owned(), size.to_string()]
                .into_iter()
                .chain(figures.map(|it| format!("{it:.2}")))
                .collect(),
        );
    }
    print!("{table}");
    Ok(())
}

/// The seconds that a command takes, and its peak memory in bytes.
fn cost(command: Tool, directory: &Path) -> Result<[f64; 2]> {
    let start = Instant::now();
    let (_, peak) = command.with_peak(directory)?;
    Ok([start.elapsed().as_secs_f64(), peak])
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

/// All stay live across as many branches.
fn pointers(count: usize) -> String {
    lines(count, |n| format!("long p{n} = get({n}); if (!p{n}) put({n});"))
        + &lines(count, |n| format!("put(p{n});"))
}

fn branches(count: usize) -> String {
    among_variables(lines(count, |n| format!("if (get({n})) {{ {} }}", update(n))))
}

/// Of one `switch` in a loop.
fn cases(count: usize) -> String {
    let cases = lines(count, |n| format!("case {}: {} break;", n + 1, update(n)));
    among_variables(format!("for (long op; (op = get(0));) switch (op) {{\n{cases}}}\n"))
}

fn update(number: usize) -> String {
    let [to, from] = [number, number * 7 + 1].map(|it| it % VARIABLES);
    format!("v{to} += v{from} * {}; put(v{to});", number + 3)
}

fn among_variables(code: String) -> String {
    lines(VARIABLES, |n| format!("long v{n} = get({n});"))
        + &code
        + &lines(VARIABLES, |n| format!("put(v{n});"))
}
