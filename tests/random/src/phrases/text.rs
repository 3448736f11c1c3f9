//! Writes a program of phrases out as MIR.

use crate::{Edge, Item, Program, Region};

impl Program<&'static str, String> {
    /// The keys of the document that go before its body.
    pub fn declarations(&self) -> String {
        let vreg = |(id, class)| format!("  - {{ id: {id}, class: {class} }}\n");
        let vregs = String::from_iter(self.kinds.iter().enumerate().map(vreg));
        format!("stack:\n  - {{ id: 0, size: 64, alignment: 8 }}\nregisters:\n{vregs}")
    }

    /// Its blocks.
    pub fn body(&self) -> String {
        self.regions.iter().enumerate().map(blocks).collect()
    }
}

fn blocks((number, region): (usize, &Region<String>)) -> String {
    let edge = |Edge { to, weight, .. }: &Edge| match weight {
        Some(weight) => format!("%bb.{to}({weight})"),
        None => format!("%bb.{to}"),
    };
    let successors = Vec::from_iter(region.edges.iter().map(edge)).join(", ");
    let code = format!("bb.{number}:\n{}", lines(&region.items));
    // The ending belongs to the last block that a phrase began.
    let (earlier, last) = code.rsplit_once(":\n").expect("the region has a label");
    let ending = region.ending.as_ref().map_or("", |(_, code)| code);
    format!("{earlier}:\nsuccessors: {successors}\n{last}{ending}\n")
}

fn lines(items: &[Item<String>]) -> String {
    let pieces = items.iter().flat_map(|Item(phrase, bodies)| {
        let bodies = bodies.iter().map(|body| lines(body)).chain([String::new()]);
        phrase.split('*').zip(bodies).map(|(piece, body)| format!("{piece}\n{body}"))
    });
    pieces.collect()
}
