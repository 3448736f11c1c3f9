//! Writes a server's log, takes it apart with regular expressions, and sums it up through JSON.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;

use regex::Regex;
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len())]
    }
}

fn compile(pattern: &str) -> Result<Regex> {
    Regex::new(pattern).map_err(|error| error.to_string().into())
}

fn write_log(lines: usize) -> Result<String> {
    const WORDS: [&str; 8] = ["cart", "Search", "café", "item", "static", "größe", "api", "login"];
    let (mut random, mut log) = (Random(1), String::new());
    for second in 0..lines {
        let host = format!("10.{}.0.{}", random.below(4), random.below(200));
        let method = random.pick(&["GET", "GET", "GET", "POST", "DELETE"]);
        let path = [random.pick(&WORDS), random.pick(&WORDS)].join("/");
        let status = random.pick(&["200", "200", "200", "304", "404", "500"]);
        let (id, time) = (random.below(5000), random.below(90_000) as f64 / 128.0);
        write!(log, "{:02}:{:02} {host} ", second / 60 % 60, second % 60)?;
        writeln!(log, "\"{method} /{path}?id={id:x}\" {status} {time:.3}ms")?;
    }
    Ok(log)
}

fn search(log: &str) -> Result<()> {
    for pattern in [
        r"(?i)search/(?:CAFÉ|größe)",
        r"login|static/api|DELETE /cart",
        r"\b\w{5}/\w+\?id=[a-f]+\b",
        r"(?m)^\d\d:00 .* 50\d ",
        r"[0-9]+\.[0-9]{2}5ms",
    ] {
        let pattern = compile(pattern)?;
        let starts: Vec<_> = pattern.find_iter(log).map(|found| found.start()).collect();
        println!("{pattern}: {} {}", starts.len(), starts.iter().sum::<usize>());
    }
    let masked = compile(r"10\.([0-9]+)\.0\.[0-9]+")?.replace_all(log, "net-$1");
    println!("{} bytes once masked", masked.to_lowercase().len());
    Ok(())
}

fn to_json(log: &str) -> Result<String> {
    let entry = compile(r#"^\S+ (\S+) "([A-Z]+) ([^?]+)\?id=(\w+)" (\d+) ([\d.]+)ms$"#)?;
    let mut requests = Vec::new();
    for line in log.lines() {
        let (_, [host, method, path, id, status, time]) =
            entry.captures(line).ok_or("a line does not match")?.extract();
        requests.push(json!({
            "host": host,
            "request": { "method": method, "path": path.split('/').collect::<Vec<_>>() },
            "id": u32::from_str_radix(id, 16)?,
            "status": status.parse::<u16>()?,
            "time": time.parse::<f64>()?,
        }));
    }
    Ok(serde_json::to_string_pretty(&requests)?)
}

fn summarise(json: &str) -> Result<()> {
    let mut requests: Vec<Value> = serde_json::from_str(json)?;
    requests.sort_by_cached_key(|request| (request["host"].to_string(), request["id"].as_u64()));
    let mut times = BTreeMap::<_, Vec<f64>>::new();
    for request in &requests {
        let time = request["time"].as_f64().ok_or("a request has no time")?;
        times.entry(request["request"].to_string()).or_default().push(time);
    }
    for (request, times) in &mut times {
        let mean = times.iter().sum::<f64>() / times.len() as f64;
        times.sort_unstable_by(f64::total_cmp);
        println!("{request:<56} {:4} {mean:e} {}", times.len(), times[times.len() / 2]);
    }
    Ok(())
}

fn main() -> Result<()> {
    let log = write_log(6000)?;
    search(&log)?;
    summarise(&to_json(&log)?)
}
