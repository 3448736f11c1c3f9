//! `describe`: the target's tables, as the allocator sees them.

use super::failure::{Blame, Failure};
use super::input::STANDARD_STREAM;
use super::output::Output;
use crate::tables::{
    Arg, ClassId, Fold, Guard, OpcodeInfo, OperandInfo, RegId, RegInfo, Role, Saving, Target,
    Template,
};
use std::path::Path;

/// Where lists are wrapped.
const WIDTH: usize = 100;
const LABEL_WIDTH: usize = 12;

#[derive(clap::Args)]
pub(super) struct Describe {
    /// What to show [default: a summary of the target]
    #[arg(value_name = "OPCODE|CLASS|REGISTER")]
    name: Option<String>,
}

impl Describe {
    pub fn run(&self, target: &Target) -> Result<(), Failure> {
        let mut page = Page { target, text: String::new() };
        match &self.name {
            None => page.summary(),
            Some(name) => page.everything_named(name),
        }
        if let Some(name) = self.name.as_ref().filter(|_| page.text.is_empty()) {
            return Err(unknown(target, name));
        }
        Output::stage(Path::new(STANDARD_STREAM), page.text)?.commit()
    }
}

fn unknown(target: &Target, name: &str) -> Failure {
    let opcodes = target.opcodes.iter().map(|opcode| opcode.name);
    let classes = target.classes.iter().map(|class| class.name);
    let names = opcodes.chain(classes).chain(target.regs.iter().map(|reg| reg.name));
    let wanted = name.to_lowercase();
    let distance = |known: &str| strsim::damerau_levenshtein(&known.to_lowercase(), &wanted);
    let nearest = names.min_by_key(|known| distance(known)).filter(|known| distance(known) <= 2);
    let hint = nearest.map(|known| format!("; did you mean `{known}`?")).unwrap_or_default();
    let message = format!("{} has no opcode, class or register `{name}`{hint}", target.name);
    Failure::new(Blame::Input, message)
}

struct Page<'t> {
    target: &'t Target,
    text: String,
}

impl Page<'_> {
    fn heading(&mut self, kind: &str, name: &str) {
        let gap = if self.text.is_empty() { "" } else { "\n" };
        self.text += &format!("{gap}{kind} {name}\n");
    }

    /// A label and a list, or nothing if the list is empty.
    fn row<T: AsRef<str>>(&mut self, label: &str, items: impl IntoIterator<Item = T>) {
        let mut line = format!("  {label:LABEL_WIDTH$}");
        let mut is_empty = true;
        for item in items {
            if !is_empty && line.len() + item.as_ref().len() >= WIDTH {
                self.text += &(line + "\n");
                line = " ".repeat(LABEL_WIDTH + 2);
            }
            line += &format!(" {}", item.as_ref());
            is_empty = false;
        }
        if !is_empty {
            self.text += &(line + "\n");
        }
    }

    fn regs(&mut self, label: &str, regs: &[RegId]) {
        let target = self.target;
        self.row(label, regs.iter().map(|&reg| target.regs[reg].name));
    }

    fn summary(&mut self) {
        let target = self.target;
        self.heading("target", target.name);
        self.row("triple", target.llvm.iter().map(|llvm| llvm.triple));
        self.row("modes", target.modes.iter().map(|mode| mode.name));
        self.row("classes", target.classes.iter().map(|class| class.name));
        self.row("parts", target.sub_regs.iter().map(|sub| sub.name));
        self.row("call masks", target.masks.iter().map(|mask| mask.name));
        self.row("opcodes", [target.opcodes.len().to_string()]);
        for bank in target.banks {
            self.heading("bank", bank.name);
            let size = match bank.scalable {
                Some(it) => format!("a multiple of {}", it.bytes),
                None => bank.lane_bytes.to_string(),
            };
            self.row("units", [format!("{} of {size} bytes", bank.len)]);
            let widest = bank.order.iter().filter_map(|&unit| {
                let views = target.regs.iter().filter(|reg| reg.unit == unit && reg.lanes == 1);
                views.max_by_key(|reg| reg.bytes).map(|reg| reg.name)
            });
            self.row("masked by", bank.mask.map(|mask| self.target.regs[mask].name));
            self.row("order", widest);
        }
    }

    fn everything_named(&mut self, name: &str) {
        let target = self.target;
        if let Some(opcode) = target.opcode_named(name) {
            self.opcode(&target.opcodes[opcode]);
        }
        if let Some(class) = target.class_named(name) {
            self.class(class);
        }
        if let Some(reg) = target.reg_named(name.trim_start_matches('$')) {
            self.register(reg);
        }
    }

    fn class(&mut self, class: ClassId) {
        let class = &self.target.classes[class];
        self.heading("class", class.name);
        self.row("lane bytes", [class.bytes.to_string()]);
        self.regs("members", class.regs);
    }

    fn register(&mut self, id: RegId) {
        let (target, reg) = (self.target, &self.target.regs[id]);
        self.heading("register", reg.name);
        self.row("bank", [target.banks[reg.bank].name]);
        self.row("lanes", [reg.lanes.to_string()]);
        self.row(
            "bytes",
            [format!("{} to {} of each lane", reg.offset, reg.offset + reg.bytes - 1)],
        );
        self.row("constant", reg.constant.then_some("yes"));
        self.row("clears", reg.clears.then_some("the rest of its unit"));
        let others =
            target.regs.iter().filter(|other| other.name != reg.name && overlap(reg, other));
        self.row("overlaps", others.map(|other| other.name));
        let classes = target.classes.iter().filter(|class| class.regs.contains(&id));
        self.row("classes", classes.map(|class| class.name));
        let covers = |regs: &[RegId]| regs.iter().any(|&whole| contains(&target.regs[whole], reg));
        let masks = target.masks.iter().filter(|mask| covers(mask.preserved));
        self.row("kept by", masks.map(|mask| mask.name));
        let modes = target.modes.iter().filter(|mode| covers(mode.reserved));
        self.row("reserved in", modes.map(|mode| mode.name));
    }

    fn opcode(&mut self, opcode: &OpcodeInfo) {
        self.heading("opcode", opcode.name);
        for operand in opcode.operands {
            let role = match operand.role {
                Role::Use => "use",
                Role::Def => "def",
                Role::EarlyDef => "early def",
                Role::Other => "other",
            };
            let tie = operand.tied_to.map(|def| format!(" = {}", operand_name(opcode, def)));
            let classes = self.classes_of(operand);
            let numbers = operand.numbers.map(|it| format!(": {}", it.text));
            let limit = tie.or(numbers).unwrap_or_default();
            self.row(role, [format!("{}{classes}{limit}", operand.name)]);
        }
        self.regs("writes", opcode.implicit_defs);
        self.regs("reads", opcode.implicit_uses);
        self.row("traits", opcode.traits.iter_names().map(|(name, _)| name.to_lowercase()));
        self.sums(opcode);
        self.rewrites(opcode);
        self.row("refused", opcode.refusal.into_iter().flat_map(str::split_whitespace));
    }

    /// What an opcode adds up: its address, and its result.
    fn sums(&mut self, opcode: &OpcodeInfo) {
        let name = |at| operand_name(opcode, at);
        if let Some(it) = opcode.address {
            let sum = format!("{} + {}", name(it.base), name(it.offset));
            let reach = format!("({} bits, {} beside a symbol)", it.bits, it.symbol_bits);
            self.row("address", [sum, reach]);
        }
        if let Some(sum) = opcode.sum {
            let sign = if sum.subtracts { "-" } else { "+" };
            self.row("value", [name(0), "=", name(sum.base), sign, name(sum.offset)]);
        }
    }

    fn rewrites(&mut self, opcode: &OpcodeInfo) {
        self.row("flagless", opcode.flagless.map(|form| self.template(opcode, &form)));
        self.row("extended", opcode.extended.map(|form| self.template(opcode, &form)));
        self.row("rebanked", opcode.rebanked.map(|it| self.target.opcodes[it].name));
        self.row("lanewise", opcode.lanewise.map(|it| self.target.opcodes[it].name));
        if let Some(shorter) = opcode.shorter {
            let label = if shorter.saves == Saving::Move { "destructive" } else { "shorter in" };
            self.row(label, shorter.reused.iter().flatten().map(|&at| operand_name(opcode, at)));
        }
        for variant in opcode.variants {
            let label = if variant.tie.is_some() { "commuted" } else { "untied" };
            let form = self.template(opcode, &variant.form);
            self.row(label, [form].into_iter().chain(terms(opcode, variant.tie, variant.when)));
        }
        for fold in opcode.folds {
            self.fold(opcode, fold);
        }
    }

    fn fold(&mut self, opcode: &OpcodeInfo, fold: &Fold) {
        let operands = [fold.store, fold.load, fold.twin].into_iter().flatten();
        let operands: Vec<_> = operands.map(|at| operand_name(opcode, at)).collect();
        let form = format!("{} -> {}", operands.join(" "), self.template(opcode, &fold.form));
        let size = format!("({} bytes, aligned to {})", fold.bytes, fold.align);
        self.row("fold", [form, size].into_iter().chain(terms(opcode, fold.tie, fold.when)));
    }

    fn classes_of(&self, operand: &OperandInfo) -> String {
        let name = |&class: &ClassId| self.target.classes[class].name;
        match operand.classes {
            [] => String::new(),
            [class] => format!(": {}", name(class)),
            classes => {
                let by_mode = self.target.modes.iter().zip(classes);
                let by_mode =
                    by_mode.map(|(mode, class)| format!("{}: {}", mode.name, name(class)));
                format!(": {{ {} }}", by_mode.collect::<Vec<_>>().join(", "))
            }
        }
    }

    /// A form that `original` can be rewritten to.
    fn template(&self, original: &OpcodeInfo, template: &Template) -> String {
        let args = template.args.iter().map(|&arg| match arg {
            Arg::Dest => "dest".into(),
            Arg::Source => "source".into(),
            Arg::Slot => "slot".into(),
            Arg::Block => "block".into(),
            Arg::Operand(at) => operand_name(original, at).into(),
            Arg::Flipped(at, bits) => format!("{} ^ {bits}", operand_name(original, at)),
            Arg::Imm(value) => value.to_string(),
            Arg::Reg(reg) => format!("${}", self.target.regs[reg].name),
            Arg::NoReg => "$noreg".into(),
        });
        let name = self.target.opcodes[template.opcode].name;
        format!("{name}({})", args.collect::<Vec<_>>().join(", "))
    }
}

/// Where a rewrite moves the tie to, and which instances it holds for.
fn terms(
    opcode: &OpcodeInfo,
    tie: Option<u8>,
    when: Option<Guard>,
) -> impl Iterator<Item = String> {
    let tie = tie.map(|at| format!("tied to {}", operand_name(opcode, at)));
    let when = when.map(|Guard { operand, min, max }| match operand_name(opcode, operand) {
        name if min == max => format!("when {name} == {min}"),
        name => format!("when {name} in {min}..{max}"),
    });
    tie.into_iter().chain(when)
}

fn operand_name(opcode: &OpcodeInfo, position: u8) -> &'static str {
    opcode.operands[usize::from(position)].name
}

fn overlap(a: &RegInfo, b: &RegInfo) -> bool {
    let shares_bytes = a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
    shares_bytes && a.units().any(|unit| b.units().any(|other| other == unit))
}

fn contains(whole: &RegInfo, part: &RegInfo) -> bool {
    whole.offset <= part.offset
        && part.offset + part.bytes <= whole.offset + whole.bytes
        && part.units().all(|unit| whole.units().any(|other| other == unit))
}
