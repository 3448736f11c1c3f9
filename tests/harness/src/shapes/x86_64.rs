//! The shapes of control flow and of pressure. Unless it says otherwise, each keeps [`VARIABLES`]
//! values alive from its entry to its exit, and changes some of them in every block.

use super::{Text, list, scatter};

/// More than there are registers.
const VARIABLES: usize = 24;
const DEAD_FLAGS: &str = "implicit-def dead $eflags";

/// Loads half as many values as there are instructions, and then adds them up.
pub fn all_live(text: &mut Text, size: usize) {
    text.enter([], size / 2);
    for value in 1..size / 2 {
        text.line(format_args!("%0:gr64 = ADD64rr %0, %{value}, {DEAD_FLAGS}"));
    }
    text.leave(1);
}

/// Passes one value to call after call, in two registers by turns.
pub fn calls(text: &mut Text, size: usize) {
    const STACK: &str = "implicit-def $rsp, implicit-def dead $eflags, implicit-def $ssp, \
                         implicit $rsp, implicit $ssp";
    text.header += "frameInfo: { adjustsStack: true, hasCalls: true }\n";
    text.enter([], 1);
    for argument in ["$rdi", "$rsi"].iter().cycle().take(size / 4) {
        text.line(format_args!("ADJCALLSTACKDOWN64 0, 0, 0, {STACK}"));
        text.line(format_args!("{argument} = COPY %0"));
        text.line(format_args!(
            "CALL64pcrel32 &g, csr_64, implicit $rsp, implicit $ssp, implicit {argument}"
        ));
        text.line(format_args!("ADJCALLSTACKUP64 0, 0, {STACK}"));
    }
    text.leave(1);
}

/// One `if` and `else` after another.
pub fn diamonds(text: &mut Text, size: usize) {
    let count = size / 7;
    text.enter([1], VARIABLES);
    for top in (0..count).map(|diamond| 1 + 3 * diamond) {
        text.block(top, [top + 1, top + 2]);
        text.branch(top + 2);
        text.block(top + 1, [top + 3]);
        text.work(2);
        text.line(format_args!("JMP_1 %bb.{}", top + 3));
        text.block(top + 2, [top + 3]);
        text.work(2);
    }
    text.block(1 + 3 * count, []);
    text.leave(VARIABLES);
}

/// Loops within loops, each of which runs until two of the variables are equal.
pub fn nest(text: &mut Text, size: usize) {
    loops(text, size / 6, |text, _| text.work(2), Text::branch);
}

/// Loops within loops, each with a counter of its own. All of those are live in the innermost, so
/// the pairs of a block and a value that is live in it grow with the square of the size.
pub fn counted_nest(text: &mut Text, size: usize) {
    let start = |text: &mut Text, header| {
        text.work(1);
        text.line(format_args!("%count{header}:gr64 = COPY %{}", scatter(header, VARIABLES)));
    };
    let repeat = |text: &mut Text, header| {
        text.line(format_args!(
            "%count{header}:gr64 = DEC64r %count{header}, implicit-def $eflags"
        ));
        text.line(format_args!("JCC_1 %bb.{header}, 5, implicit killed $eflags"));
    };
    loops(text, size / 6, start, repeat);
}

/// `start` comes ahead of each loop and `repeat` ends it. Both are given its header.
fn loops(
    text: &mut Text,
    depth: usize,
    start: impl Fn(&mut Text, usize),
    repeat: impl Fn(&mut Text, usize),
) {
    text.enter([1], VARIABLES);
    for header in 1..=depth {
        start(text, header);
        text.block(header, [header + 1]);
    }
    for (latch, header) in (depth + 1..).zip((1..=depth).rev()) {
        text.block(latch, [header, latch + 1]);
        text.work(2);
        repeat(text, header);
    }
    text.block(2 * depth + 1, []);
    text.leave(VARIABLES);
}

/// A row of blocks that each may also branch to any other: one tangle, with entries all over.
pub fn irreducible(text: &mut Text, size: usize) {
    let count = size / 5;
    text.enter([1], VARIABLES);
    for block in 1..=count {
        // Any block but the next.
        let other = 1 + (block + 1 + scatter(block, count - 1)) % count;
        text.block(block, [other, block + 1]);
        text.work(3);
        text.branch(other);
    }
    text.block(count + 1, []);
    text.leave(VARIABLES);
}

/// A loop around one jump table. Every fourth case falls through to the next.
pub fn switch(text: &mut Text, size: usize) {
    let cases = 2..2 + size / 5;
    let latch = cases.end;
    let entries = list(cases.clone(), |case| format!("'%bb.{case}'"));
    text.header += "jumpTable:\n  kind: label-difference32\n  entries:\n";
    text.header += &format!("    - {{ id: 0, blocks: [ {entries} ] }}\n");
    text.enter([1], VARIABLES);
    text.line("%table:gr64 = LEA64r $rip, 1, $noreg, %jump-table.0, $noreg");
    text.block(1, cases.clone());
    text.line("%index:gr64_nosp = COPY %0");
    text.line(
        "%to:gr64 = MOVSX64rm32 %table, 4, %index, 0, $noreg :: (load (s32) from jump-table)",
    );
    text.line(format_args!("%to:gr64 = ADD64rr %to, %table, {DEAD_FLAGS}"));
    text.line("JMP64r %to");
    for case in cases {
        if case % 4 == 0 {
            text.block(case, [case + 1]);
            text.work(5);
        } else {
            text.block(case, [latch]);
            text.work(4);
            text.line(format_args!("JMP_1 %bb.{latch}"));
        }
    }
    text.block(latch, [1, latch + 1]);
    text.branch(1);
    text.block(latch + 1, []);
    text.leave(VARIABLES);
}

/// Threaded code, in which every handler ends in a computed goto to any other. `size` counts edges.
pub fn dispatch(text: &mut Text, size: usize) {
    const JUMP: &str = "JMP64m %base, 1, $noreg, 0, $noreg :: (load (s64))";
    let last = size.isqrt();
    text.enter(1..=last, VARIABLES);
    text.line(JUMP);
    for handler in 1..last {
        text.block(handler, 1..=last);
        text.work(6);
        text.line(format_args!("%base:gr64 = ADD64ri32 %base, 8, {DEAD_FLAGS}"));
        text.line(JUMP);
    }
    text.block(last, []);
    text.leave(VARIABLES);
}

impl Text {
    /// Begins the entry block, and loads the variables.
    fn enter(&mut self, successors: impl IntoIterator<Item = usize>, variables: usize) {
        self.block(0, successors);
        self.line("liveins: $rdi");
        self.line("%base:gr64 = COPY $rdi");
        for variable in 0..variables {
            let address = address(variable);
            self.line(format_args!("%{variable}:gr64 = MOV64rm {address} :: (load (s64))"));
        }
    }

    /// Stores the variables, and returns.
    fn leave(&mut self, variables: usize) {
        for variable in 0..variables {
            self.line(format_args!("MOV64mr {}, %{variable} :: (store (s64))", address(variable)));
        }
        self.line("RET 0");
    }

    fn work(&mut self, instructions: usize) {
        for opcode in ["ADD64rr", "XOR64rr", "IMUL64rr"].iter().cycle().take(instructions) {
            let (to, from) = self.two_variables();
            self.line(format_args!("%{to}:gr64 = {opcode} %{to}, %{from}, {DEAD_FLAGS}"));
        }
    }

    fn branch(&mut self, to: usize) {
        let (left, right) = self.two_variables();
        self.line(format_args!("CMP64rr %{left}, %{right}, implicit-def $eflags"));
        self.line(format_args!("JCC_1 %bb.{to}, 5, implicit killed $eflags"));
    }

    /// Two that differ, and that change from line to line.
    fn two_variables(&self) -> (usize, usize) {
        let pair = scatter(self.body.len(), VARIABLES * (VARIABLES - 1));
        let first = pair % VARIABLES;
        (first, (first + 1 + pair / VARIABLES) % VARIABLES)
    }
}

fn address(variable: usize) -> String {
    format!("%base, 1, $noreg, {}, $noreg", 8 * variable)
}
